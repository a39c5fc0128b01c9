//go:build overload && linux

package overload

import (
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

// The floods show something only if a broker that passes its cap is noticed.
func TestABrokerOverItsCapIsKilled(t *testing.T) {
	t.Parallel()
	n := process.New(t)
	n.MemoryCap = 4 * mib // less than its code takes
	n.Launch()
	n.Wait()
	if n.MemoryKills() != 1 {
		t.Errorf("it ended by itself, with a peak of %d bytes:\n%s", n.PeakMemory(), n.Log())
	}
}
