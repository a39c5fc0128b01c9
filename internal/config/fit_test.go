package config

import (
	"strings"
	"testing"
)

func TestDefaultsFollowTheMemoryLimit(t *testing.T) {
	for limitMiB, want := range map[int64]map[string]string{
		8192: {"max-memory": "256MiB", "id-cache-memory": "1GiB"},
		1024: {"max-memory": "256MiB", "id-cache-memory": "128MiB", "max-connections": "20000"},
		256:  {"max-memory": "64MiB", "id-cache-memory": "32MiB", "max-transaction-size": "8MiB", "max-body-size": "4MiB"},
		128:  {"max-memory": "32MiB", "max-body-size": "2MiB", "max-connections": "2500", "max-transaction-copies": "125000"},
		0:    {"max-memory": "8MiB"},
	} {
		c := mustLoad(t, nil)
		fit := c.FitMemory(limitMiB)
		for name, value := range want {
			if got := c.shown(name); got != value {
				t.Errorf("under %d MiB, %s is %s, want %s", limitMiB, name, got, value)
			}
			told, changed := strings.Contains(fit.Lowered, name+"="+value), value != Default().shown(name)
			if told != changed {
				t.Errorf("under %d MiB, %s is %s, and the report is %q", limitMiB, name, value, fit.Lowered)
			}
		}
		if c.Queue.OutboundBytes != c.Session.MemoryBytes/4 {
			t.Errorf("under %d MiB, the engine has %d bytes of %d", limitMiB, c.Queue.OutboundBytes, c.Session.MemoryBytes)
		}
		named := len(fit.Warnings) == 1 && strings.Contains(fit.Warnings[0], "at least 256 MiB")
		if named != (limitMiB < 256) {
			t.Errorf("under %d MiB, the warnings are %q", limitMiB, fit.Warnings)
		}
	}
}

func TestAGivenSettingIsNotLowered(t *testing.T) {
	c := mustLoad(t, map[string]string{"max-memory": "256MiB", "config": writeConfig(t, "max-destinations = 100000\n")})
	fit := c.FitMemory(256)
	if c.Session.MemoryBytes != 256<<20 || c.Queue.MaxDestinations != 100_000 {
		t.Errorf("lowered %s", fit.Lowered)
	}
	if len(fit.Warnings) != 1 || !strings.Contains(fit.Warnings[0], "max-memory") {
		t.Errorf("the warnings are %q", fit.Warnings)
	}
}

func TestAGivenBodySizeNamesTheMemoryThatItNeeds(t *testing.T) {
	warnings := func(limitMiB int64) string {
		return strings.Join(mustLoad(t, map[string]string{"max-body-size": "16MiB"}).FitMemory(limitMiB).Warnings, "\n")
	}
	if got := warnings(256); !strings.Contains(got, "at least 512 MiB") {
		t.Errorf("under 256 MiB, the warnings are %q", got)
	}
	if got := warnings(512); got != "" {
		t.Errorf("under 512 MiB, the warnings are %q", got)
	}
}
