package peers

import (
	_ "embed" // for the configuration
	"os"
	"path/filepath"
	"testing"

	"github.com/stompd/stompd/internal/testing/process"
)

const activeMQHome = "/usr/share/activemq"

//go:embed activemq.xml
var activeMQConfig []byte

// ActiveMQ starts Debian's ActiveMQ Classic, with its default policies.
func ActiveMQ(t testing.TB) *Peer {
	t.Helper()
	jar := filepath.Join(activeMQHome, "bin", "activemq.jar")
	need(t, jar)
	base := t.TempDir()
	config := filepath.Join(base, "activemq.xml")
	check(t, os.WriteFile(config, activeMQConfig, 0o600))

	p := &Peer{Addr: process.Address(t), OpenWire: process.Address(t)}
	p.run(t, "ActiveMQ", Java(t,
		"-Dactivemq.home="+activeMQHome,
		"-Dactivemq.base="+base,
		"-Dactivemq.conf="+base,
		"-Dactivemq.data="+filepath.Join(base, "data"),
		"-Dstomp.address="+p.Addr,
		"-Dopenwire.address="+p.OpenWire,
		"-jar", jar, "start", "xbean:file:"+config))
	return p
}
