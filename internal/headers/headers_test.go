package headers

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

func TestBlockIsEscapedAsInSTOMP12(t *testing.T) {
	got := Block(nil).Append("a:b", "1\r\n2").Append(`c\d`, "")
	if want := `a\cb:1\r\n2` + "\n" + `c\\d:` + "\n"; string(got) != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func TestFirstOfARepeatedHeaderCountsAndWithoutRemovesAll(t *testing.T) {
	block := Block(nil).Append("a:", "1").Append("b", "2").Append("a:", "3")
	original := slices.Clone(block)
	if value, ok := block.Get("a:"); !ok || value != "1" {
		t.Fatalf("got %q, %t", value, ok)
	}
	if value, ok := block.Get("a"); ok {
		t.Fatalf("got %q for a header that is not there", value)
	}
	if rest := block.Without("a:", "c"); string(rest) != "b:2\n" || !bytes.Equal(block, original) {
		t.Fatalf("got %q, and left the block as %q", rest, block)
	}
}

// FuzzRoundTrip checks that any text comes back as it went in, less its NULs, and cannot forge another header.
func FuzzRoundTrip(f *testing.F) {
	f.Add("name", "value")
	f.Add("", "")
	f.Add(`a\`, "\nforged:1\r")
	f.Add(`\n:\c`, "\x00\xff é\\")
	f.Fuzz(func(t *testing.T, name, value string) {
		var got []string
		for n, v := range Block(nil).Append(name, value).Append("last", name).All() {
			got = append(got, string(n), string(v))
		}
		name = strings.ReplaceAll(name, "\x00", "")
		value = strings.ReplaceAll(value, "\x00", "")
		if want := []string{name, value, "last", name}; !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}
