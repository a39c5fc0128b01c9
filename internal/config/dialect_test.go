package config

import (
	"slices"
	"strings"
	"testing"
)

func TestAListenersDialectBeatsTheBrokers(t *testing.T) {
	c := mustLoad(t, map[string]string{
		"dialect": "artemis",
		"listen":  "a:1,a:2?dialect=RabbitMQ,tls://a:3?dialect=activemq&cert=c.pem,a:4?dialect=none",
	})
	endpoints, err := c.Endpoints()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, e := range endpoints[1:] {
		got = append(got, e.Dialect)
	}
	if !slices.Equal(got, []string{"artemis", "rabbitmq", "activemq", "none"}) || endpoints[3].TLS.Cert != "c.pem" {
		t.Errorf("got %q from %+v", got, endpoints)
	}
}

func TestAMistakenDialectIsRefused(t *testing.T) {
	for _, c := range []struct{ setting, value, says string }{
		{"dialect", "classic", "not one of none, artemis, activemq, rabbitmq"},
		{"listen", "a:1?dialect=classic", "not one of none, artemis, activemq, rabbitmq"},
		{"listen", "a:1?dialect=none&dialect=artemis", "needs one value"},
		{"listen", "a:1?dialekt=artemis", "options other than dialect"},
		{"http", "a:1?dialect=artemis", "is for STOMP"},
	} {
		_, err := Load(map[string]string{c.setting: c.value}, nil)
		if err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s=%s gives %v, want an error with %q", c.setting, c.value, err, c.says)
		}
	}
}
