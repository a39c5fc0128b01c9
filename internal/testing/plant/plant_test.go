package main

import (
	"fmt"
	"go/parser"
	"go/token"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const root = "../../.."

func TestEveryBugCanStillBePlanted(t *testing.T) {
	for _, b := range bugs {
		files, err := b.apply(root)
		if err != nil {
			t.Errorf("%s: %v", b.name, err)
		}
		for path, source := range files {
			if _, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution); err != nil {
				t.Errorf("%s: %v", b.name, err)
			}
		}
	}
}

func TestEveryGuardStillExists(t *testing.T) {
	for _, b := range bugs {
		if len(b.guards) == 0 {
			t.Errorf("%s: it has no guard", b.name)
		}
		for _, g := range b.guards {
			paths, _ := filepath.Glob(filepath.Join(root, g.dir, "*_test.go")) // the pattern is sound
			declares := func(path string) bool {
				source, err := os.ReadFile(path)
				return err == nil && strings.Contains(string(source), "\nfunc "+g.name+"(")
			}
			if !slices.ContainsFunc(paths, declares) {
				t.Errorf("%s: there is no %s", b.name, g.testID)
			}
		}
	}
}

func TestAnEditMustFitExactlyOnce(t *testing.T) {
	for _, old := range []string{"no such text", "require ("} {
		_, err := bug{edits: []edit{{"go.mod", old, ""}}}.apply(root)
		if err == nil || !strings.Contains(err.Error(), "not once") {
			t.Errorf("replacing %q gave %v", old, err)
		}
	}
}

func TestOnlyAFailureThatNamesThePromiseCatchesABug(t *testing.T) {
	const (
		caught    = `{"Action":"output","Test":"NAME/part","Output":"a message is lost\n"}` + "\n" + `{"Action":"fail","Test":"NAME"}`
		unrelated = `{"Action":"output","Test":"NAME","Output":"no free port\n"}` + "\n" + `{"Action":"fail","Test":"NAME"}`
		passed    = `{"Action":"pass","Test":"NAME"}`
		skipped   = `{"Action":"skip","Test":"NAME"}`
	)
	for _, c := range []struct {
		endings []string // one for each guard
		want    string   // in the error, or empty for none
	}{
		{[]string{caught}, ""},
		{[]string{caught, skipped}, ""},
		{[]string{passed}, "it survived"},
		{[]string{caught, passed}, "it survived"},
		{[]string{unrelated}, "failed without saying"},
		{[]string{skipped}, "none of its guards can run"},
	} {
		var guards []guard
		results := map[testID]result{}
		for i, ending := range c.endings {
			g := cluster.guard(fmt.Sprint("Test", i), "is lost")
			byName, _, err := readEvents([]byte(strings.ReplaceAll(ending, "NAME", g.name)))
			if err != nil {
				t.Fatal(err)
			}
			guards = append(guards, g)
			results[g.testID] = byName[g.name]
		}
		err := judge(io.Discard, guards, results)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v, want %q", c.endings, err, c.want)
		}
	}
}
