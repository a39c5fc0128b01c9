package manual

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// Links to other sites are not followed, since a test must not need the network.
func TestEveryLinkLeadsSomewhere(t *testing.T) {
	count, broken := checkLinks(t, os.DirFS(root))
	for _, complaint := range broken {
		t.Error(complaint)
	}
	if count < 100 {
		t.Errorf("found only %d links, so some pages were missed", count)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	const target = "# The `id`, twice?\n## Again\n## Again\n## A [link](../good.md)\n```sh\n# A comment\n```\n"
	good := []string{
		"# Top", "[a](#top)", "[a](docs)", "[a](docs/)", "[a](/docs/b.md)", `[a](docs/b.md "title")`, "[a](https://example.com/no.md)",
		"[`a`](docs/b.md#the-id-twice)", "[a](docs/b.md#again-1)", "[a](docs/b.md#a-link)", "`[a](no.md)`", "```\n[a](no.md)\n```",
	}
	bad := []string{
		"[a](no.md)", "[`a`](#no)", "![a](no.png)", `<img src="no.png">`, "[a]: no.md", "[a](../out.md)",
		"[a](docs/b.md#again-2)", "[a](docs/b.md#a-comment)", "[a](docs#again)", "[a]()",
	}
	_, broken := checkLinks(t, fstest.MapFS{
		"docs/b.md": {Data: []byte(target)},
		"good.md":   {Data: []byte(strings.Join(good, "\n"))},
		"bad.md":    {Data: []byte(strings.Join(bad, "\n"))},
	})
	if len(broken) != len(bad) {
		t.Fatalf("want %d complaints, got:\n%s", len(bad), strings.Join(broken, "\n"))
	}
	for i, complaint := range broken {
		if !strings.HasPrefix(complaint, fmt.Sprintf("bad.md:%d: ", i+1)) {
			t.Errorf("want a complaint of %s, got %s", bad[i], complaint)
		}
	}
}

var (
	codeSpan = regexp.MustCompile("``.+?``|`[^`]+`")
	// A target stands in an inline link or image, in an HTML attribute, or in the definition of a reference.
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]*)[^)]*\)|\b(?:src|href)="([^"]*)"|^\[[^\]^]+\]: +(\S+)`)
	htmlAnchor  = regexp.MustCompile(`<a (?:id|name)="([^"]+)"`)
	notInAnchor = regexp.MustCompile(`\]\([^)]*\)|[^\pL\pN_ -]`)
)

// checkLinks follows the links of every page in a tree. It returns their number, and a complaint for each broken one.
func checkLinks(t *testing.T, tree fs.FS) (count int, broken []string) {
	names := findPages(t, tree)
	pages := map[string]page{}
	anchors := map[string][]string{}
	for _, name := range names {
		text, err := fs.ReadFile(tree, name)
		check(t, err)
		pages[name] = parsePage(string(text))
		anchors[name] = pages[name].anchors()
	}
	for _, name := range names {
		for i, line := range strings.Split(pages[name].prose, "\n") {
			for _, match := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, "code"), -1) {
				count++
				target := strings.Join(match[1:], "")
				if err := follow(tree, anchors, name, target); err != nil {
					broken = append(broken, fmt.Sprintf("%s:%d: the link to %q is broken: %v", name, i+1, target, err))
				}
			}
		}
	}
	return count, broken
}

// findPages passes over the directories that tools fill.
func findPages(t *testing.T, tree fs.FS) (names []string) {
	check(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "node_modules", "target", "dist", "scratch", "stompd-data"}, entry.Name()) {
			return fs.SkipDir
		}
		if path.Ext(name) == ".md" {
			names = append(names, name)
		}
		return nil
	}))
	return names
}

// anchors returns the names that GitHub gives to the page's headings, and those that the page sets itself.
func (p page) anchors() (names []string) {
	seen := map[string]int{}
	for _, match := range headingLine.FindAllStringSubmatch(p.prose, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(match[1]), "")
		name := strings.ReplaceAll(words, " ", "-")
		if seen[name] == 0 {
			names = append(names, name)
		} else {
			names = append(names, fmt.Sprintf("%s-%d", name, seen[name]))
		}
		seen[name]++
	}
	for _, match := range htmlAnchor.FindAllStringSubmatch(p.prose, -1) {
		names = append(names, match[1])
	}
	return names
}

// follow says why a link on the page named from leads nowhere.
func follow(tree fs.FS, anchors map[string][]string, from, target string) error {
	if target == "" {
		return errors.New("it is empty")
	}
	link, err := url.Parse(target)
	if err != nil || link.IsAbs() {
		return err
	}
	file := from
	if path.IsAbs(link.Path) {
		file = path.Join(".", link.Path)
	} else if link.Path != "" {
		file = path.Join(path.Dir(from), link.Path)
	}
	if _, err := fs.Stat(tree, file); err != nil {
		return fmt.Errorf("there is no file %s", file)
	}
	if link.Fragment != "" && !slices.Contains(anchors[file], link.Fragment) {
		return fmt.Errorf("%s has no such heading, only %s", file, strings.Join(anchors[file], ", "))
	}
	return nil
}
