package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stompd/stompd/internal/wildcard"
	"github.com/stompd/stompd/queue"
)

const (
	destinationTable = "destination"
	queuePrefix      = "/queue/"
	topicPrefix      = "/topic/"
)

// rule is one setting for the destinations that match a pattern.
type rule struct {
	kind    queue.Kind // 0 for any
	pattern string
	apply   func(*queue.Settings)
}

func (c *Config) addRule(pattern, name string, value fileValue) error {
	r, err := parsePattern(pattern)
	if err != nil {
		return fmt.Errorf("pattern %q: %w", pattern, err)
	}
	settings := destinationSettings(new(queue.Settings))
	s, err := find(settings, name)
	if err != nil {
		if _, unknown := find(c.Settings(), name); unknown == nil {
			return fmt.Errorf("%s cannot differ between destinations: move it above the first [%s] table", name, destinationTable)
		}
		return err
	}
	if err := value.assign(s); err != nil {
		return err
	}
	i := slices.IndexFunc(settings, func(s Setting) bool { return s.Name == name })
	r.apply = func(d *queue.Settings) { _ = destinationSettings(d)[i].set(value.text) } // accepted just above
	c.rules = append(c.rules, r)
	return nil
}

func parsePattern(text string) (rule, error) {
	r := rule{pattern: text}
	if name, ok := strings.CutPrefix(text, queuePrefix); ok {
		r = rule{kind: queue.Queue, pattern: name}
	} else if name, ok := strings.CutPrefix(text, topicPrefix); ok {
		r = rule{kind: queue.Topic, pattern: name}
	}
	if r.pattern == "" {
		return r, errors.New(`it names nothing; "#" matches every name`)
	}
	return r, wildcard.Validate(r.pattern)
}

// settingsByPattern applies the least specific rules first, so that the most specific have the last word.
func (c *Config) settingsByPattern() func(queue.Address) queue.Settings {
	rules := slices.SortedStableFunc(slices.Values(c.rules), func(a, b rule) int {
		return cmp.Or(wildcard.Compare(b.pattern, a.pattern), cmp.Compare(a.kind, b.kind))
	})
	return func(to queue.Address) queue.Settings {
		settings := c.destination
		for _, r := range rules {
			if (r.kind == 0 || r.kind == to.Kind) && wildcard.Match(r.pattern, to.Name) {
				r.apply(&settings)
			}
		}
		return settings
	}
}
