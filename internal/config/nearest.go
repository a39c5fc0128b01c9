package config

import (
	"fmt"
	"slices"
)

// find returns the named setting, or an error that offers the nearest.
func find(settings []Setting, name string) (Setting, error) {
	if i := slices.IndexFunc(settings, func(s Setting) bool { return s.Name == name }); i >= 0 {
		return settings[i], nil
	}
	s, _ := nearest(settings, name)
	return Setting{}, fmt.Errorf("unknown key %q: the nearest valid key is %q", name, s.Name)
}

func nearest(settings []Setting, name string) (Setting, int) {
	s := slices.MinFunc(settings, func(a, b Setting) int { return distance(name, a.Name) - distance(name, b.Name) })
	return s, distance(name, s.Name)
}

// distance is the number of bytes to insert, delete or replace to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
