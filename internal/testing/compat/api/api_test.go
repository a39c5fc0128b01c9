package api

import (
	"bytes"
	"flag"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

var record = flag.String("record", "", "a checkout of a release, whose names replace the recorded ones")

const (
	owner      = "github.com/stompd/"
	modulePath = owner + "stompd"
	root       = "../../../.."
	// Each released package has a file in testdata: its import path without the owner, then suffix.
	testdata = "testdata/"
	suffix   = ".api"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// importable loads the packages of a checkout that another module can import.
func importable(t *testing.T, dir string) (public []*types.Package) {
	listed, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName}, "./...")
	check(t, err)
	var paths []string
	for _, p := range listed {
		if p.Name != "main" && !slices.Contains(strings.Split(p.PkgPath, "/"), "internal") {
			paths = append(paths, p.PkgPath)
		}
	}
	loaded, err := packages.Load(&packages.Config{Dir: dir, Mode: packages.NeedName | packages.NeedTypes}, paths...)
	check(t, err)
	for _, p := range loaded {
		for _, err := range p.Errors {
			t.Fatal(err)
		}
		if slices.ContainsFunc(p.Types.Scope().Names(), token.IsExported) {
			public = append(public, p.Types)
		}
	}
	return public
}

func released(t *testing.T) (public []*types.Package) {
	files, imports := token.NewFileSet(), map[string]*types.Package{}
	check(t, filepath.WalkDir(testdata, func(path string, _ fs.DirEntry, err error) error {
		name, found := strings.CutSuffix(strings.TrimPrefix(path, testdata), suffix)
		if err != nil || !found {
			return err
		}
		data, err := os.ReadFile(path)
		check(t, err)
		p, err := gcexportdata.Read(bytes.NewReader(data), files, imports, owner+name)
		public = append(public, p)
		return err
	}))
	return public
}

func write(t *testing.T, p *types.Package) {
	var data bytes.Buffer
	check(t, gcexportdata.Write(&data, nil, p)) // nil leaves out the paths of source files
	path := testdata + strings.TrimPrefix(p.Path(), owner) + suffix
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, data.Bytes(), 0o644))
}

func compare(old, now []*types.Package) (breaks, additions []string) {
	report := apidiff.ModuleChanges(&apidiff.Module{Path: modulePath, Packages: old}, &apidiff.Module{Path: modulePath, Packages: now})
	for _, change := range report.Changes {
		if change.Compatible {
			additions = append(additions, change.Message)
		} else {
			breaks = append(breaks, change.Message)
		}
	}
	slices.Sort(breaks)
	slices.Sort(additions)
	return breaks, additions
}

func TestEveryReleasedNameStillWorks(t *testing.T) {
	if *record != "" {
		for _, p := range importable(t, *record) {
			write(t, p)
		}
	}
	breaks, additions := compare(released(t), importable(t, root))
	for _, message := range breaks {
		t.Errorf("breaks programs written against the release: %s", message)
	}
	for _, message := range additions {
		t.Logf("a promise of the next release: %s", message)
	}
}

// The changes that the guard must notice are made to a second copy of the released names.
func TestTheGuardTellsBreaksFromAdditions(t *testing.T) {
	changed := released(t)
	find := func(name string) int {
		return slices.IndexFunc(changed, func(p *types.Package) bool { return p.Name() == name })
	}
	changed = slices.Delete(changed, find("dupdetect"), find("dupdetect")+1)
	queue := changed[find("queue")]
	queue.Scope().Insert(types.NewVar(token.NoPos, queue, "Novelty", types.Typ[types.Int]))
	queue.Scope().Lookup("Address").Type().(*types.Named).SetUnderlying(types.NewStruct(nil, nil))

	breaks, additions := compare(released(t), changed)
	for _, want := range []string{"dupdetect: removed", "Address.Name: removed"} {
		if !strings.Contains(strings.Join(breaks, "\n"), want) {
			t.Errorf("%q is not among the breaks: %q", want, breaks)
		}
	}
	if len(additions) != 1 || !strings.Contains(additions[0], "Novelty") {
		t.Errorf("the additions are %q", additions)
	}
}
