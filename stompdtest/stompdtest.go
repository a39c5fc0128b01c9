// Package stompdtest gives a test a real broker of its own, in the test's process.
//
//	func TestOrders(t *testing.T) {
//		broker := stompdtest.New(t, "max-delivery-attempts=2")
//		c, err := client.Dial(t.Context(), client.Config{Addresses: []string{broker.Addr()}})
//		...
//	}
package stompdtest

import (
	"strings"
	"testing"

	"github.com/stompd/stompd"
)

// New starts a broker that keeps everything in memory, listens on free loopback ports, and is
// closed when the test ends. The test fails if the broker does, and shows the broker's warnings.
//
// Each setting is NAME=VALUE, with the names and values of [stompd.Options].
func New(t testing.TB, settings ...string) *stompd.Broker {
	t.Helper()
	byName := map[string]string{"log-level": "warn", "log-format": "text"}
	for _, setting := range settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			t.Fatalf("stompdtest: the setting %q is not NAME=VALUE, such as id-cache-size=3", setting)
		}
		byName[name] = value
	}
	broker, err := stompd.Start(t.Context(), stompd.Options{InMemory: true, Settings: byName, Log: t.Output()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := broker.Close(); err != nil {
			t.Errorf("stompd: %v", err)
		}
	})
	return broker
}
