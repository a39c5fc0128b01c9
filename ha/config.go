package ha

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/ha/internal/link"
)

// Config describes a cluster, and says which member this is.
type Config struct {
	Node string
	// Members has NAME=HOST:PORT for each. A cluster is founded from this list, and then stores its own,
	// which beats this one in all but the addresses.
	Members []string
	Witness string
	// Remote names the members that get everything and never vote.
	Remote []string
	Secret string
	// AlsoSecret is accepted from other members too, while the secret is being changed.
	AlsoSecret string
	// FailureTimeout is the silence after which a member counts as gone: 1 s if zero.
	FailureTimeout time.Duration
	// ForbidSolo stops a pair from confirming messages while its backup is away.
	ForbidSolo bool
	// CatchUpBytes is how much journal is kept for a member that is away. Beyond it, the member
	// needs a snapshot.
	CatchUpBytes uint64
	// MaxRelayed bounds the clients that are held or relayed.
	MaxRelayed int
	// TurnAway gets a client beyond those, and returns when it has closed conn.
	TurnAway func(conn net.Conn)
	// Screen sees each client that comes while no node is live, before it is held. It returns the
	// connection to go on with, or nil if it has closed conn. outage says why none is live.
	Screen func(conn net.Conn, outage func() error) net.Conn
	// Electing reports whether a status that promises no receipt is that of an ordinary election, which
	// the log then does not call an outage. It is shown every status that the log goes by, and must not block.
	Electing func(Status) bool
	// Profile describes this member to the others, which get it from Node.Profiles.
	Profile func() []byte
	// ServeForwarded is the live node's end of Node.Forward. It returns when it has closed conn.
	ServeForwarded func(conn net.Conn, user string)
	Log            zerolog.Logger
}

const maxHostBytes = 255

var memberName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// Members with different failure timeouts must hear each other, and beacons may be 100 ms apart.
const (
	leastFailureTimeout = 200 * time.Millisecond
	mostFailureTimeout  = time.Minute
)

const clusterExample = "--cluster a=HOST:PORT,b=HOST:PORT,w=HOST:PORT --witness w"

// Check says what Open would find wrong with c.
func (c Config) Check() error {
	_, err := c.roster()
	return err
}

// roster returns the member list, if it and the rest make a cluster.
func (c Config) roster() (link.Roster, error) {
	r := link.Roster{Addresses: map[string]string{}, Witness: c.Witness, Remote: c.Remote}
	for _, member := range c.Members {
		if err := addMember(&r, member); err != nil {
			return r, fmt.Errorf("--cluster: %w", err)
		}
	}
	names := strings.Join(r.Names, ", ")
	if err := checkRemote(r); err != nil {
		return r, err
	}
	switch n := len(r.Voters()); {
	case len(r.Names) == 0:
		return r, errors.New("--node, --witness and --cluster-secret need a member list: add " + clusterExample + ", or leave them out to run alone")
	case c.Witness != "" && r.Addresses[c.Witness] == "":
		return r, fmt.Errorf("--witness %s is not in --cluster, which lists %s: add %[1]s=HOST:PORT there", c.Witness, names)
	case n == 2 && c.Witness == "":
		return r, errors.New("two members cannot tell a dead peer from a cut cable, so neither could ever take over: " +
			"add a third as their witness, as in " + clusterExample)
	case n != 3 && c.Witness != "":
		return r, fmt.Errorf("a witness serves exactly two data nodes, and --cluster lists %d: list three members in all, or leave out --witness", n-1)
	case n < 3 || n > 5: // four are on their way from three to five, or back
		return r, fmt.Errorf("--cluster lists %s: list two data nodes and a witness, or three or five data nodes", names)
	case c.Node == "":
		return r, fmt.Errorf("--node is missing: say which of %s this is", names)
	case r.Addresses[c.Node] == "":
		return r, fmt.Errorf("--node %s is not in --cluster: choose one of %s", c.Node, names)
	case c.Secret == "":
		return r, errors.New("--cluster-secret is missing: give every member the same long random text, such as that of `openssl rand -hex 16`")
	case c.FailureTimeout != 0 && (c.FailureTimeout < leastFailureTimeout || c.FailureTimeout > mostFailureTimeout):
		return r, fmt.Errorf("--failure-timeout is %v: choose from %v to %v", c.FailureTimeout, leastFailureTimeout, mostFailureTimeout)
	}
	return r, r.CheckShape()
}

func checkRemote(r link.Roster) error {
	for i, name := range r.Remote {
		switch {
		case !r.Has(name):
			return fmt.Errorf("--remote %s is not in --cluster: add %[1]s=HOST:PORT there", name)
		case name == r.Witness:
			return fmt.Errorf("%s cannot be both --witness, which votes, and --remote, which does not", name)
		case slices.Contains(r.Remote[:i], name):
			return fmt.Errorf("--remote lists %s twice", name)
		}
	}
	return nil
}

func parseMember(member string) (name, address string, err error) {
	name, address, _ = strings.Cut(member, "=")
	host, port, err := net.SplitHostPort(address)
	number, _ := strconv.ParseUint(port, 10, 32)
	ip, _ := netip.ParseAddr(host)
	switch {
	case err != nil || number == 0 || number > 65535 || len(host) > maxHostBytes || strings.ContainsAny(host, ", "):
		return "", "", fmt.Errorf("%.300q is not NAME=HOST:PORT", member)
	case !memberName.MatchString(name):
		return "", "", fmt.Errorf("%.300q is not a name: use up to 63 letters, digits, dots, dashes and underscores", name)
	case host == "" || ip.IsUnspecified():
		return "", "", fmt.Errorf("%s needs the host at which the other members reach it", member)
	}
	return name, address, nil
}

func addMember(r *link.Roster, member string) error {
	name, address, err := parseMember(member)
	if err != nil {
		return err
	}
	if r.Has(name) {
		return fmt.Errorf("%s is listed twice", name)
	}
	for _, other := range r.Names {
		if r.Addresses[other] == address {
			return fmt.Errorf("%s and %s are both at %s: give each its own address", other, name, address)
		}
	}
	r.Names = append(r.Names, name)
	r.Addresses[name] = address
	return nil
}

// listenAddress is where a member with the given address listens. What a host name stands for can
// change while it runs, as when a container joins a network again, so a name means every interface.
func listenAddress(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if _, err := netip.ParseAddr(host); err == nil || host == "localhost" {
		return address
	}
	return ":" + port
}
