package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stompd/stompd/queue"
)

// A setting that is changed on a running broker is one of the engine's notes. The key is
// "setting/NAME/PATTERN", and the value is "=" and the text, since an empty note is none.
const (
	notePrefix      = "setting/"
	noteValuePrefix = "="
	maxStoredBytes  = 4 << 10 // of a pattern, or a value
)

// storedRules skips notes that this version cannot read, which a later one may have written.
func storedRules(notes map[string]string) (rules []rule) {
	for key, value := range notes {
		key, ours := strings.CutPrefix(key, notePrefix)
		name, pattern, _ := strings.Cut(key, "/")
		if r, err := newRule(pattern, name, strings.TrimPrefix(value, noteValuePrefix)); ours && err == nil {
			r.stored = true
			rules = append(rules, r)
		}
	}
	return rules
}

// Change is a checked change to the settings that are stored for a pattern.
type Change struct {
	Notes   map[string]string // for the engine
	Scopes  []queue.Address   // the patterns of the destinations that it bears on
	Targets []queue.Address   // the queues that it has messages go to

	pattern string
	unset   []string
}

func (c Change) key(name string) string { return notePrefix + name + "/" + c.pattern }

// NewChange checks a pattern, the values to store for it and the names to remove.
func NewChange(pattern string, set map[string]string, unset []string) (Change, error) {
	scope, err := parsePattern(pattern)
	switch {
	case err != nil:
		return Change{}, fmt.Errorf("pattern %.80q: %w", pattern, err)
	case len(pattern) > maxStoredBytes || !utf8.ValidString(pattern):
		return Change{}, fmt.Errorf("a pattern is UTF-8 of at most %d bytes", maxStoredBytes)
	case strings.HasPrefix(pattern, queue.Address{Kind: queue.Durable}.String()):
		return Change{}, errors.New("a durable subscription has the settings of its topic: give a pattern such as /topic/prices.#")
	case len(set)+len(unset) == 0:
		return Change{}, errors.New("name a setting to set or to unset")
	}
	c := Change{Notes: map[string]string{}, pattern: pattern, unset: unset}
	for _, kind := range []queue.Kind{queue.Queue, queue.Topic} {
		if cmp.Or(scope.kind, kind) == kind {
			c.Scopes = append(c.Scopes, queue.Address{Kind: kind, Name: scope.pattern})
		}
	}
	for _, name := range unset {
		if _, err := findByPattern(name); err != nil {
			return Change{}, err
		}
		c.Notes[c.key(name)] = ""
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if err := c.set(name, set[name]); err != nil {
			return Change{}, err
		}
	}
	return c, nil
}

func (c *Change) set(name, text string) error {
	if len(text) > maxStoredBytes {
		return fmt.Errorf("%.80s: a value has at most %d bytes", name, maxStoredBytes)
	} else if slices.Contains(c.unset, name) {
		return fmt.Errorf("%s is both set and unset: keep one", name)
	}
	r, err := newRule(c.pattern, name, text)
	if err != nil {
		return err
	}
	c.Notes[c.key(name)] = noteValuePrefix + text
	var alone queue.Settings
	r.apply(destinationSettings(&alone))
	if target := cmp.Or(alone.DeadLetterQueue, alone.ExpiryQueue); target != "" {
		c.Targets = append(c.Targets, queue.Address{Kind: queue.Queue, Name: target})
	}
	return nil
}

// After returns what would be stored for the pattern once the change is made to notes. To remove
// what is not stored is an error, since the value that the operator means lies elsewhere.
func (c Change) After(notes map[string]string) ([]Sourced, error) {
	for _, name := range c.unset {
		if notes[c.key(name)] == "" {
			return nil, fmt.Errorf("%s is not stored for the pattern %q: see where it comes from with stompd settings get", name, c.pattern)
		}
	}
	after := map[string]string{}
	for _, s := range destinationSettings(new(queue.Settings)) {
		value, changed := c.Notes[c.key(s.Name)]
		if !changed {
			value = notes[c.key(s.Name)]
		}
		if value != "" {
			after[c.key(s.Name)] = value
		}
	}
	return new(Config).Patterns(after), nil
}
