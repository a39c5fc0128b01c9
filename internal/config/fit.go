package config

import (
	"fmt"
	"strings"
)

const (
	mib = 1 << 20
	// fullSizeMiB is the memory that most defaults are made for.
	fullSizeMiB = 1024
	// leastMiB is the least memory in which a data node stays under its limit. Some of what it needs,
	// such as its code and its cache of bodies, does not shrink.
	leastMiB = 256
	// entryCopies is the memory that a stream of large journal entries needs, in sizes of one. Each is
	// read, recorded, logged, flushed and compacted, while others are at each of those steps. That
	// comes to about half of this.
	entryCopies = 32
	// fullStoreBytes is for the store's memtables and cached blocks.
	fullStoreBytes = 80 * mib
)

// appetite is a setting that decides how much memory the broker may take.
type appetite struct {
	name  string
	value *int
	// fullAtMiB is the limit that its default is made for. Below that, it shrinks in proportion.
	fullAtMiB int64
}

func (c *Config) appetites() []appetite {
	s := &c.Session
	q := &c.Queue
	return []appetite{
		{"subscriber-buffer", &q.SubscriberBytes, fullSizeMiB},
		{"max-body-size", &s.Limits.BodyBytes, fullSizeMiB},
		{"max-transaction-size", &s.TransactionBytes, 2 * fullSizeMiB},
		{"max-transaction-frames", &s.TransactionFrames, fullSizeMiB},
		{"max-transaction-copies", &q.TransactionCopies, fullSizeMiB},
		{"max-connections", &s.Connections, fullSizeMiB},
		{"max-destinations", &q.MaxDestinations, fullSizeMiB},
		{"max-memory", &s.MemoryBytes, fullSizeMiB},
		{"id-cache-memory", &q.IDCacheBytes, 8 * fullSizeMiB},
	}
}

// Fit is what FitMemory has done and found.
type Fit struct {
	Lowered  string // the defaults that were lowered, as NAME=VALUE with spaces between
	Warnings []string
}

// FitMemory lowers the defaults that are too large for a process with a memory limit. Settings
// that were given stay as they are. Call it once.
func (c *Config) FitMemory(limitMiB int64) Fit {
	shrink := func(value int, fullAtMiB int64) int {
		const floorMiB = 32 // so that no setting comes to 0
		return int(int64(value) * min(max(limitMiB, floorMiB), fullAtMiB) / fullAtMiB)
	}
	var lowered []string
	for _, a := range c.appetites() {
		if !c.Given(a.name) && limitMiB < a.fullAtMiB {
			*a.value = shrink(*a.value, a.fullAtMiB)
			lowered = append(lowered, a.name+"="+c.shown(a.name))
		}
	}
	c.StoreBytes = shrink(fullStoreBytes, fullSizeMiB)
	c.shareMemory()
	return Fit{Lowered: strings.Join(lowered, " "), Warnings: c.memoryWarnings(limitMiB)}
}

func (c *Config) memoryWarnings(limitMiB int64) (warnings []string) {
	if limitMiB < leastMiB {
		warnings = append(warnings, fmt.Sprintf(
			"the memory limit is %d MiB, and a node that holds messages needs at least %d MiB: raise it, or load may get this process killed",
			limitMiB, leastMiB))
	}
	warnings = append(warnings, c.entryWarnings("max-body-size", c.Session.Limits.BodyBytes, limitMiB)...)
	warnings = append(warnings, c.entryWarnings("max-transaction-size", c.Session.TransactionBytes, limitMiB)...)
	if c.Given("max-memory") || c.Given("id-cache-memory") {
		togetherMiB := int64(c.Session.MemoryBytes/mib + c.Queue.IDCacheBytes/mib)
		if togetherMiB > limitMiB/4*3 {
			warnings = append(warnings, fmt.Sprintf(
				"max-memory and id-cache-memory come to %d MiB, over three quarters of the memory limit of %d MiB: lower them, or load may get this process killed",
				togetherMiB, limitMiB))
		}
	}
	return warnings
}

// entryWarnings checks a setting that bounds a journal entry.
func (c *Config) entryWarnings(name string, bytes int, limitMiB int64) []string {
	neededMiB := int64(bytes/mib) * entryCopies
	if neededMiB <= limitMiB || !c.Given(name) {
		return nil
	}
	return []string{fmt.Sprintf(
		"the memory limit is %d MiB, and a %s of %s needs at least %d MiB: change one, or load may get this process killed",
		limitMiB, name, c.shown(name), neededMiB)}
}

// shareMemory gives the engine its part of max-memory.
func (c *Config) shareMemory() { c.Queue.OutboundBytes = c.Session.MemoryBytes / 4 }

// Given reports whether a setting came from a flag, a variable or the file.
func (c *Config) Given(name string) bool { return c.sources[name] != "" }

func (c *Config) shown(name string) string {
	s, _ := nearest(c.Settings(), name)
	return s.String()
}
