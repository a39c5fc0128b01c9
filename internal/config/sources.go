package config

import (
	"cmp"
	"fmt"

	"github.com/stompd/stompd/queue"
)

// Sourced is a setting's value, and where it comes from.
type Sourced struct{ Name, Value, Source, Pattern, Form, Help string }

// The places that a value comes from.
const (
	fromDefault       = "default"
	fromFile          = "file"
	fromVariable      = "variable"
	fromFlag          = "flag"
	fromFilePattern   = "file-pattern"
	fromStoredPattern = "stored-pattern"
)

func (c *Config) sourced(settings []Setting) (values []Sourced) {
	for _, s := range settings {
		v := Sourced{Name: s.Name, Value: s.String(), Source: cmp.Or(c.sources[s.Name], fromDefault), Form: s.Form, Help: s.Help}
		if s.isSecret() && v.Value != "" {
			v.Value = "(hidden)"
		}
		values = append(values, v)
	}
	return values
}

// warnOfHiddenKey tells of a variable that beats the file. Unlike a flag it is easily out of sight,
// in a unit or an image.
func (c *Config) warnOfHiddenKey(s Setting, inFile string) {
	warning := fmt.Sprintf("%s is set, so the config file's %s is ignored", s.variable(), s.Name)
	if !s.isSecret() {
		warning += fmt.Sprintf(" (%q is used, not %q)", s.String(), inFile)
	}
	c.Warnings = append(c.Warnings, warning+": take out one of the two")
}

func (r rule) credit(v *Sourced) {
	v.Source = fromFilePattern
	v.Pattern = r.spelled
	if r.stored {
		v.Source = fromStoredPattern
	}
}

// Sources lists every setting, as it is where no pattern says otherwise.
func (c *Config) Sources() []Sourced { return c.sourced(c.Settings()) }

// SourcesFor lists the settings of one destination, given the engine's notes.
func (c *Config) SourcesFor(to queue.Address, notes map[string]string) []Sourced {
	settings, rules := c.newResolver(notes).resolve(to)
	values := c.sourced(destinationSettings(&settings))
	for _, r := range rules {
		r.credit(&values[r.setting])
	}
	return values
}

// Patterns lists what the patterns of the file and of the notes set, least specific first.
func (c *Config) Patterns(notes map[string]string) (values []Sourced) {
	scratch := destinationSettings(new(queue.Settings))
	for _, r := range c.sortedRules(notes) {
		r.apply(scratch)
		v := c.sourced(scratch[r.setting:][:1])[0]
		r.credit(&v)
		values = append(values, v)
	}
	return values
}
