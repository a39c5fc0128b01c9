package config

import (
	"os"
	"strings"
	"testing"

	"github.com/stompd/stompd/internal/auth"
)

func TestWhatEditorsLeaveIsNamed(t *testing.T) {
	for text, says := range map[string]string{
		"# a\rstandby = true\r":           ":1: lines end with CR alone",
		"```toml\nstandby = true\n```":    ":1: this is a Markdown code fence",
		"\ndata =\u00a0'x'":               ":2: this line has U+00A0, a no-break space",
		"data = “x”":                      "curly quotes",
		"data = 'caf\xe9'":                "not UTF-8",
		"data: 'x'":                       "key = value",
		"; note":                          "starts with #",
		`data = "C:\new"`:                 "single quotes",
		"data = 'x '":                     "ends with a space",
		"dead-letter-queue = 'a\u200b'":   "invisible",
		"[destination.'a ']\nmax-size= 1": "ends with a space",
		" \n":                             "is empty",
		"listen = 'ssl://a:1'":            "tls://HOST:PORT",
		"listen = 'a:1?cert=x'":           "start it with tls://",
		"listen = 'tls://a:1?crt=x'":      `unknown option "crt"`,
		"http = 'tls://a:1'":              "https://HOST:PORT",
	} {
		if _, err := Load(map[string]string{"config": writeConfig(t, text)}, nil); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q gives %v, want %q", text, err, says)
		}
	}
}

func TestMistakesAmongUsersAreLocated(t *testing.T) {
	for text, says := range map[string]string{
		"# nobody":                        "has no users",
		"send = ['a']":                    ":1: \"send\" belongs to no user",
		"[users.a]":                       ":1: unknown table",
		"[user.a.b]":                      "name with a dot",
		"[user.'a:b']":                    "no colon",
		"[user.anonymous]":                "choose another name",
		"[user.a]\n[user.a]":              ":2: ",
		"[user.a]\nconsum = ['a']":        `:2: unknown key "consum": the nearest valid key is "consume"`,
		"[user.a]\nadmin = true":          `["#"] for everything`,
		"[user.a]\nsend = ['orders*']":    "whole word",
		"[user.a]\nsend = ['a,b']":        "comma",
		"[user.a]\nsend = ['/queues/a']":  "unknown prefix",
		"[user.a]\npassword = 'sesame'":   "stompd passwd",
		"[user.a]\npassword = sesame now": ":2: ",
	} {
		if _, err := ReadUsers(writeConfig(t, text)); err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%q gives %v, want %q", text, err, says)
		}
	}
}

func TestSavingAUserKeepsTheRestOfTheFile(t *testing.T) {
	old, fresh := "$2a$10$"+strings.Repeat("o", 53), "$2a$10$"+strings.Repeat("n", 53)
	path := writeConfig(t, "# staff\n[user.a]\npassword = '"+old+"' # since May\n[user.b] # a robot\nsend = ['x']\n")
	if err := os.Chmod(path, 0o640); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"a", "b", "c.d"} {
		if added, err := SaveUser(path, auth.Account{Name: name, Hash: fresh}); err != nil || added != (name == "c.d") {
			t.Fatalf("%s: added %t, %v", name, added, err)
		}
	}
	if _, err := SaveUser(path, auth.Account{Name: "a"}); err == nil {
		t.Error("a password was dropped")
	}
	want := strings.ReplaceAll("# staff\n[user.a]\n@ # since May\n[user.b] # a robot\n@\nsend = ['x']\n\n[user.\"c.d\"]\n@\n", "@", `password = "`+fresh+`"`)
	got, _ := os.ReadFile(path)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o640 || string(got) != want {
		t.Errorf("the file is %v, %v:\n%s", info, err, got)
	}
}
