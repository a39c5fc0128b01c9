package mapping

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/Azure/go-amqp"
)

var renderings = map[string]string{
	"005377 c1 0e 04 a10161 5401 a30122 c003024041":           `{"a":1,"\"":[null,true]}`,
	"005377 c1 08 04 5407 45 45 c10100":                       `{"7":[],"(list)":{}}`,
	"005376 c0020141 005376 45 005376 c0020142":               `[true,false]`,
	"005375 a00200ff 005375 a000":                             `["AP8=",""]`,
	"005377 e0 04 02 51 01 ff":                                `[1,-1]`,
	"005377 f0 00000005 ffffffff 40":                          `{"repeat":null,"count":4294967295}`,
	"005377 00 a30178 72 3fc00000":                            `{"descriptor":"x","value":1.5}`,
	"005376 c0 13 02 810020000000000000 810020000000000001":   `[9007199254740992,"9007199254740993"]`,
	"005376 c0 13 04 727fc00000 73000000e9 7400000000 a101ff": `["NaN","é","(decimal)","` + "\ufffd" + `"]`,
}

func checkJSON(t *testing.T, body []byte, maxBytes int) (text string, whole bool) {
	t.Helper()
	out, whole, err := AppendJSON([]byte("x"), body, maxBytes)
	if err != nil || !json.Valid(out[1:]) || len(out) > 6*maxBytes+4096 {
		t.Fatalf("%.100x within %d bytes is %.200s (%d bytes), %v", body, maxBytes, out[1:], len(out), err)
	}
	return string(out[1:]), whole
}

func TestBodiesAsJSON(t *testing.T) {
	for form, want := range renderings {
		if got, whole := checkJSON(t, unhex(form), 1000); got != want || !whole {
			t.Errorf("%s is %s, want %s", form, got, want)
		}
		for maxBytes := range len(want) {
			if got, whole := checkJSON(t, unhex(form), maxBytes); whole != (got == want) {
				t.Errorf("%s within %d bytes is %s, and whole is %v", form, maxBytes, got, whole)
			}
		}
	}
	if _, _, err := AppendJSON(nil, unhex("005377 c00109"), 1000); err == nil {
		t.Error("a malformed body is rendered")
	}
}

func TestLargeBodiesAreCut(t *testing.T) {
	long := strings.Repeat("\x00é", 10000)
	for _, value := range []any{make([]any, 10000), []any{long}, []any{[]byte(long)}, properties{long: long}} {
		if _, whole := checkJSON(t, encode(t, amqp.Message{Value: value}), 100); whole {
			t.Errorf("a large %T is whole", value)
		}
	}
}
