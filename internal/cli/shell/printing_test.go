package shell

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stompd/stompd/client"
)

func TestControlCharactersCannotSteerATerminal(t *testing.T) {
	const text = "é\t\x1b[2J\r\x7f\u009b\u202e\n"
	const spelled = `é` + "\t" + `\x1b[2J\x0d\x7f\u009b\u202e`
	d := &client.Delivery{Body: []byte(text + "\xff"), Header: map[string]string{"h": text}}
	printed := func(r Receive) string {
		var out strings.Builder
		r.Out = &out
		if err := r.print(d); err != nil {
			t.Fatal(err)
		}
		return out.String()
	}
	if got, want := printed(Receive{Terminal: true, ShowHeaders: true}), "h:"+spelled+"\\n\n\n"+spelled+"\n\\xff\n"; got != want {
		t.Errorf("a terminal got %q, want %q", got, want)
	}
	if got := printed(Receive{}); got != string(d.Body)+"\n" {
		t.Errorf("a pipe got %q, want the body as it is", got)
	}
	line := printed(Receive{JSON: true})
	var m received
	if err := json.Unmarshal([]byte(line), &m); err != nil || m.Headers["h"] != text || strings.ContainsAny(line, "\x1b\r\x7f\u009b\u202e") {
		t.Errorf("JSON %q: %v", line, err)
	}
}
