package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/stompd/stompd/internal/address"
	"github.com/stompd/stompd/internal/wildcard"
	"github.com/stompd/stompd/queue"
)

const destinationTable = "destination"

// rule is one setting for the destinations that match a pattern.
type rule struct {
	kind    queue.Kind // 0 for any
	pattern string
	spelled string // the pattern with its prefix
	setting int    // its place in destinationSettings
	text    string
	stored  bool // else it is from the file
}

var errNotByPattern = errors.New("cannot differ between destinations")

// findByPattern returns the place in destinationSettings of a setting that a pattern may set.
func findByPattern(name string) (int, error) {
	settings := destinationSettings(new(queue.Settings))
	if i := slices.IndexFunc(settings, func(s Setting) bool { return s.Name == name }); i >= 0 {
		return i, nil
	}
	name = name[:min(len(name), 80)]
	if _, unknown := find(Default().Settings(), name); unknown == nil {
		return 0, fmt.Errorf("%s %w", name, errNotByPattern)
	}
	_, err := find(settings, name)
	return 0, err
}

func newRule(pattern, name, text string) (rule, error) {
	r, err := parsePattern(pattern)
	if err != nil {
		return r, fmt.Errorf("pattern %q: %w", pattern, err)
	}
	r.setting, err = findByPattern(name)
	if err != nil {
		return r, err
	}
	r.spelled = pattern
	r.text = text
	return r, fileValue{text: text}.assign(destinationSettings(new(queue.Settings))[r.setting])
}

// apply sets the value, which newRule has accepted.
func (r rule) apply(settings []Setting) { _ = settings[r.setting].set(r.text) }

func (r rule) key() string {
	return fmt.Sprintf("%s.%q.%s", destinationTable, r.spelled, destinationSettings(new(queue.Settings))[r.setting].Name)
}

// shown is the value in its usual spelling, so that 60s equals 1m.
func (r rule) shown() string {
	settings := destinationSettings(new(queue.Settings))
	r.apply(settings)
	return settings[r.setting].String()
}

func (c *Config) addRule(pattern, name string, value fileValue) error {
	r, err := newRule(pattern, name, value.text)
	switch {
	case errors.Is(err, errNotByPattern):
		return fmt.Errorf("%w: move it above the first [%s] table", err, destinationTable)
	case r.spelled != "":
		err = value.assign(destinationSettings(new(queue.Settings))[r.setting]) // which knows of lists and tables too
	}
	if err == nil {
		c.rules = append(c.rules, r)
	}
	return err
}

func parsePattern(text string) (rule, error) {
	kind, pattern := address.CutPattern(text)
	r := rule{kind: queue.Kind(kind), pattern: pattern}
	if r.pattern == "" {
		return r, errors.New(`it names nothing; "#" matches every name`)
	}
	return r, cmp.Or(checkText(text), wildcard.ValidateTyped(r.pattern))
}

// sortedRules puts the least specific rules first, so that the most specific have the last word. Of
// two with the same pattern, the stored one comes later.
func (c *Config) sortedRules(notes map[string]string) []rule {
	stored := storedRules(notes)
	slices.SortFunc(stored, func(a, b rule) int { return cmp.Compare(a.setting, b.setting) })
	rules := slices.Concat(c.rules, stored)
	slices.SortStableFunc(rules, func(a, b rule) int {
		return cmp.Or(wildcard.Compare(b.pattern, a.pattern), cmp.Compare(a.kind, b.kind))
	})
	return rules
}

// resolver finds a destination's settings without trying every rule.
type resolver struct {
	base  queue.Settings
	rules []rule

	mu     sync.Mutex
	places wildcard.Index[int] // in rules
}

func (c *Config) newResolver(notes map[string]string) *resolver {
	r := &resolver{base: c.destination, rules: c.sortedRules(notes)}
	for i := range r.rules {
		r.places.Add(r.rules[i].pattern, i)
	}
	return r
}

// resolve also returns the rules that it applied, in order.
func (r *resolver) resolve(to queue.Address) (_ queue.Settings, applied []rule) {
	r.mu.Lock()
	places := r.places.AppendMatches(nil, to.Name)
	r.mu.Unlock()
	if len(places) == 0 {
		return r.base, nil
	}
	slices.Sort(places)
	settings := r.base
	bound := destinationSettings(&settings)
	for _, i := range places {
		if rule := r.rules[i]; rule.kind == 0 || rule.kind == to.Kind {
			rule.apply(bound)
			applied = append(applied, rule)
		}
	}
	return settings, applied
}

func (c *Config) settingsByPattern(notes map[string]string) func(queue.Address) queue.Settings {
	r := c.newResolver(notes)
	return func(to queue.Address) queue.Settings {
		settings, _ := r.resolve(to)
		return settings
	}
}
