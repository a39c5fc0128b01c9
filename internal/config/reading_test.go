package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stompd/stompd/queue"
)

func writeConfig(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "stompd.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, flags map[string]string, environment ...string) *Config {
	t.Helper()
	c, err := Load(flags, environment)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestFlagBeatsVariableBeatsFile(t *testing.T) {
	path := writeConfig(t, "max-headers = 1\nmax-connections = 1\nmax-subscriptions = 1\nmax-transactions = 1\n")
	c := mustLoad(t, map[string]string{"max-headers": "3"},
		"STOMPD_CONFIG="+path, "STOMPD_MAX_HEADERS=2", "STOMPD_MAX_CONNECTIONS=2", "STOMPD_MAX_SUBSCRIPTIONS=")
	s := c.Session
	if got := []int{s.Limits.Headers, s.Connections, s.Subscriptions, s.Transactions}; !slices.Equal(got, []int{3, 2, 1, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestAVariableThatHidesAKeyOfTheFileIsWarnedOf(t *testing.T) {
	path := writeConfig(t, "data = '/a'\nmax-headers = 7\nmax-connections = 1\ncluster-secret = 'the first secret'\n")
	c := mustLoad(t, map[string]string{"config": path, "max-connections": "2"},
		"STOMPD_DATA=/b", "STOMPD_MAX_HEADERS=7", "STOMPD_MAX_SUBSCRIPTIONS=5", "STOMPD_CLUSTER_SECRET=the other secret")
	want := []string{
		`STOMPD_DATA is set, so the config file's data is ignored ("/b" is used, not "/a"): take out one of the two`,
		"STOMPD_CLUSTER_SECRET is set, so the config file's cluster-secret is ignored: take out one of the two",
	}
	if !slices.Equal(c.Warnings, want) {
		t.Errorf("warnings: %q", c.Warnings)
	}
}

func TestTheSystemdUnitLeavesSettingsToTheFile(t *testing.T) {
	unit, err := os.ReadFile("../../deploy/stompd.service")
	if err != nil || strings.Contains(string(unit), variablePrefix) {
		t.Errorf("%v:\n%s", err, unit)
	}
}

func TestOnlyNearMissesAmongVariablesAreWarnedOf(t *testing.T) {
	c := mustLoad(t, nil, "STOMPD_ID_CACHE_SIZ=3", "STOMPD_PORT=tcp://stompd:61613", "STOMPD_TEST_REQUIRE_TOOLS=1", "DATA=x")
	if len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], "STOMPD_ID_CACHE_SIZE?") {
		t.Errorf("warnings: %q", c.Warnings)
	}
}

func TestAFileFromWindowsReadsTheSame(t *testing.T) {
	const text = "# mine\ndata = 'C:\\data'\nlisten = [\n 'localhost:1', # first\n '[::1]:2',\n]\nstandby = true\nack-timeout = '1m'\nmax-headers = 1_000\n"
	for _, text := range []string{text, "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n")} {
		c := mustLoad(t, map[string]string{"config": writeConfig(t, text)})
		if c.Data != `C:\data` || !slices.Equal(c.Listen, []string{"localhost:1", "[::1]:2"}) || !c.Standby ||
			c.Queue.AckTimeout != time.Minute || c.Session.Limits.Headers != 1000 {
			t.Errorf("%q reads as %+v", text, c)
		}
	}
}

func TestQuantitiesAsPeopleWriteThem(t *testing.T) {
	const refused = -1
	for u, cases := range map[*units]map[string]int64{
		&sizeUnits: {
			"0": 0, "512": 512, "16MiB": 16 << 20, "16 mib": 16 << 20, "16M": 16 << 20, "16Mi": 16 << 20, "2GB": 2e9, "1.5KiB": 1536,
			"": refused, "-1": refused, "1.5": refused, "MiB": refused, "1MiB 2KiB": refused, "1,5MB": refused, "9999999TiB": refused,
		},
		&timeUnits: {
			"0": 0, "100ms": 1e8, "1.5s": 15e8, "1h30m": 5400e9, "1h 30 min": 5400e9, "7d": 7 * 86400e9,
			"30": refused, "1h30": refused, "-1s": refused, "soon": refused, "999999d": refused,
		},
		&countUnits: {"20000": 20000, "20_000": 20000, "010": 10, "20.000": refused, "20,000": refused, "20 000": refused, "20k": refused, "1e3": refused},
	} {
		for text, want := range cases {
			got, err := u.parse(text)
			if err != nil {
				got = refused
			}
			if got != want {
				t.Errorf("%s %q reads as %d, %v; want %d", u.form, text, got, err, want)
			}
		}
	}
}

func TestEveryDefaultReadsBack(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range Default().Settings() {
		shown := s.String()
		if err := s.set(shown); err != nil || s.String() != shown || seen[s.Name] {
			t.Errorf("%s: %q became %q, %v; declared before: %t", s.Name, shown, s, err, seen[s.Name])
		}
		seen[s.Name] = true
	}
}

func TestMistakesInTheFileAreLocated(t *testing.T) {
	for text, says := range map[string]string{
		"\n\nid_cache_size = 3":                        `stompd.toml:3: unknown key "id_cache_size": the nearest valid key is "id-cache-size"`,
		"a = 1\nack-timeout = 30":                      `stompd.toml:2: ack-timeout: "30" is not a time with its unit`,
		"\nmax-body-size = 16MiB":                      "stompd.toml:2: ",
		"standby = true\nstandby = false":              "stompd.toml:2: ",
		"max-headers = 0":                              "the least is 1",
		"data = ['a', 'b']":                            "stompd.toml:1: data: it takes DIR",
		"data = {a = 1}":                               "stompd.toml:1: data: it takes DIR",
		"listen = 61613":                               "is not HOST:PORT",
		"listen = []":                                  "it needs a HOST:PORT",
		"when-full = 'drop'":                           "block, refuse, drop-oldest",
		"config = 'other.toml'":                        "cannot name another",
		"\n[server]":                                   `stompd.toml:2: unknown table "server"`,
		"[[destination]]":                              "unknown table",
		"[destination.a.b]\nmax-length = 1":            "pattern in quotes",
		"[destination.a]\nmax-len = 1":                 `stompd.toml:2: unknown key "max-len": the nearest valid key is "max-length"`,
		"[destination.a]\nstandby = true":              "cannot differ between destinations",
		"[destination.'a.>.b']\nmax-length = 1":        `pattern "a.>.b"`,
		"[destination.'orders*']\nmax-length = 1":      "a wildcard must be a whole word",
		"[destination.a]\nexpiry-queue = '/topic/old'": "must be a queue",
		"\xff\xfed\x00":                                "save it as UTF-8",
	} {
		if _, err := Load(map[string]string{"config": writeConfig(t, text)}, nil); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q gives %v, want %q", text, err, says)
		}
	}
}

func TestTheMostSpecificPatternWinsEachSetting(t *testing.T) {
	c := mustLoad(t, map[string]string{"max-length": "1", "id-cache-size": "1", "config": writeConfig(t, `
[destination]
"/topic/orders.*" = {max-length = 5}
"orders.eu".max-length = 4
[destination."orders.*"]
max-length = 3
[destination."orders.#"]
max-length = 2
id-cache-size = 2
`)})
	for to, want := range map[queue.Address][2]int{
		{Kind: queue.Queue, Name: "other"}:      {1, 1},
		{Kind: queue.Queue, Name: "orders.a.b"}: {2, 2},
		{Kind: queue.Queue, Name: "orders.us"}:  {3, 2},
		{Kind: queue.Topic, Name: "orders.eu"}:  {4, 2},
		{Kind: queue.Topic, Name: "orders.us"}:  {5, 2},
	} {
		if s := c.Queue.Settings(to); [2]int{int(s.MaxLength), s.IDCacheSize} != want {
			t.Errorf("%v has %+v, want %v", to, s, want)
		}
	}
}
