package wildcard

import (
	"slices"
	"strings"
	"testing"
)

func TestMatch(t *testing.T) {
	for _, c := range []struct{ pattern, matches, misses string }{
		{"a.b", "a.b", "a a.b.c a.c A.b a.*"},
		{"a.*", "a.b a. a.*", "a a.b.c b.a"},
		{"a.#", "a a.b a.b.c", "ab b.a"},
		{"a.>", "a.b a.b.c", "a b.a"},
		{"#.z", "z a.z z.z a.b.z", "z.a az"},
		{"a.#.b.*", "a.b.c a.b.b.b a.x.b.y.b.z", "a.b a.b.c.d"},
		{"a*.>b", "a*.>b", "ab.>b a*.x"},
		{"é/x.*", "é/x.世界", "e/x.世界"},
	} {
		for name := range strings.FieldsSeq(c.matches) {
			if !Match(c.pattern, name) {
				t.Errorf("%q should match %q", c.pattern, name)
			}
		}
		for name := range strings.FieldsSeq(c.misses) {
			if Match(c.pattern, name) {
				t.Errorf("%q should not match %q", c.pattern, name)
			}
		}
	}
}

func TestIsPatternAndValidate(t *testing.T) {
	for _, c := range []struct {
		name           string
		pattern, valid bool
	}{
		{"a.b", false, true}, {"a*.c#.->", false, true}, {"a.*", true, true}, {"#.a", true, true},
		{">", true, true}, {"a.>.b", true, false}, {">.a", true, false}, {"", false, false},
	} {
		if got := IsPattern(c.name); got != c.pattern {
			t.Errorf("IsPattern(%q) = %v", c.name, got)
		}
		if err := Validate(c.name); (err == nil) != c.valid {
			t.Errorf("Validate(%q) = %v", c.name, err)
		}
	}
}

// sentences returns every name of up to maxWords words from a vocabulary.
func sentences(maxWords int, vocabulary ...string) []string {
	all := slices.Clone(vocabulary)
	if maxWords > 1 {
		for _, tail := range sentences(maxWords-1, vocabulary...) {
			for _, word := range vocabulary {
				all = append(all, word+"."+tail)
			}
		}
	}
	return all
}

func smallPatterns(maxWords int) []string {
	return slices.DeleteFunc(sentences(maxWords, "a", "b", "*", "#", ">"), func(p string) bool { return Validate(p) != nil })
}

// byDefinition is the slow and obvious matcher.
func byDefinition(pattern, name []string) bool {
	switch {
	case len(pattern) == 0:
		return len(name) == 0
	case pattern[0] == "#":
		return byDefinition(pattern[1:], name) || len(name) > 0 && byDefinition(pattern, name[1:])
	case len(name) == 0:
		return false
	case pattern[0] == ">":
		return true
	}
	return (pattern[0] == "*" || pattern[0] == name[0]) && byDefinition(pattern[1:], name[1:])
}

func TestMatchAndIndexFollowTheDefinition(t *testing.T) {
	patterns := smallPatterns(4)
	var index Index[string]
	for _, p := range patterns {
		index.Add(p, p)
	}
	for _, name := range sentences(5, "a", "b", "") {
		var want []string
		for _, p := range patterns {
			matches := byDefinition(strings.Split(p, "."), strings.Split(name, "."))
			if Match(p, name) != matches {
				t.Fatalf("Match(%q, %q) should be %v", p, name, matches)
			}
			if matches {
				want = append(want, p)
			}
		}
		got := index.AppendMatches(nil, name)
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("the index has %q for %q, want %q", got, name, want)
		}
	}
}

// A matcher that tried every way to share the words among the "#"s would never finish.
func TestManyHashesDoNotBlowUp(t *testing.T) {
	name := strings.Repeat("a.", 400) + "b"
	for _, start := range []string{strings.Repeat("#.", 200), strings.Repeat("#.a.", 200)} {
		var index Index[string]
		index.Add(start+"b", "hit")
		index.Add(start+"c", "miss")
		if got := index.AppendMatches(nil, name); !slices.Equal(got, []string{"hit"}) {
			t.Errorf("the index has %q", got)
		}
		if Match(start+"c", name) || Covers(start+"c", name) {
			t.Error("the last words differ, yet they match")
		}
	}
}
