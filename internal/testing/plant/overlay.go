package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// bug is a mistake that somebody could make, and the tests that must notice it.
type bug struct {
	name   string
	edits  []edit
	guards []guard
}

// edit replaces a text that occurs exactly once in a file, which is named from the module's root.
type edit struct{ file, old, new string }

// apply returns what each edited file would hold, by its full path.
func (b bug) apply(root string) (map[string]string, error) {
	files := map[string]string{}
	for _, e := range b.edits {
		path := filepath.Join(root, e.file)
		if _, edited := files[path]; !edited {
			source, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			files[path] = string(source)
		}
		if count := strings.Count(files[path], e.old); count != 1 {
			return nil, fmt.Errorf("%s has %q %d times, not once: make the bug in internal/testing/plant fit the code again", e.file, e.old, count)
		}
		files[path] = strings.Replace(files[path], e.old, e.new, 1)
	}
	return files, nil
}

// writeOverlay puts the edited files in scratch, and returns the file to give to go's -overlay.
func (b bug) writeOverlay(root, scratch string) (string, error) {
	files, err := b.apply(root)
	if err != nil {
		return "", err
	}
	overlay := struct{ Replace map[string]string }{Replace: map[string]string{}}
	for path, source := range files {
		planted := filepath.Join(scratch, fmt.Sprint(len(overlay.Replace), "-", filepath.Base(path)))
		if err := os.WriteFile(planted, []byte(source), 0o600); err != nil {
			return "", err
		}
		overlay.Replace[path] = planted
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	path := filepath.Join(scratch, "overlay.json")
	return path, os.WriteFile(path, text, 0o600)
}
