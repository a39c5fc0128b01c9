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

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/ha/internal/link"
)

// Config describes a cluster, and says which member this is.
type Config struct {
	Node    string
	Members []string // NAME=HOST:PORT, the same on every member
	Witness string
	Secret  string
	// AlsoSecret is accepted from other members too, while the secret is being changed.
	AlsoSecret string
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
	// Profile describes this member to the others, which get it from Node.Profiles.
	Profile func() []byte
	// ServeForwarded is the live node's end of Node.Forward. It returns when it has closed conn.
	ServeForwarded func(conn net.Conn, user string)
	Log            zerolog.Logger
}

var memberName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

const clusterExample = "--cluster a=HOST:PORT,b=HOST:PORT,w=HOST:PORT --witness w"

// Check says what Open would find wrong with c.
func (c Config) Check() error {
	_, err := c.roster()
	return err
}

// roster returns the member list, if it and the rest make a cluster.
func (c Config) roster() (link.Roster, error) {
	r := link.Roster{Addresses: map[string]string{}, Witness: c.Witness}
	for _, member := range c.Members {
		if err := addMember(&r, member); err != nil {
			return r, fmt.Errorf("--cluster: %w", err)
		}
	}
	names := strings.Join(r.Names, ", ")
	switch n := len(r.Names); {
	case n == 0:
		return r, errors.New("--node, --witness and --cluster-secret need a member list: add " + clusterExample + ", or leave them out to run alone")
	case c.Witness != "" && r.Addresses[c.Witness] == "":
		return r, fmt.Errorf("--witness %s is not in --cluster, which lists %s: add %[1]s=HOST:PORT there", c.Witness, names)
	case n == 2 && c.Witness == "":
		return r, errors.New("two members cannot tell a dead peer from a cut cable, so neither could ever take over: " +
			"add a third as their witness, as in " + clusterExample)
	case n != 3 && c.Witness != "":
		return r, fmt.Errorf("a witness serves exactly two data nodes, and --cluster lists %d: list three members in all, or leave out --witness", n-1)
	case n != 3 && n != 5:
		return r, fmt.Errorf("--cluster lists %s: list two data nodes and a witness, or three or five data nodes", names)
	case c.Node == "":
		return r, fmt.Errorf("--node is missing: say which of %s this is", names)
	case r.Addresses[c.Node] == "":
		return r, fmt.Errorf("--node %s is not in --cluster: choose one of %s", c.Node, names)
	case c.Secret == "":
		return r, errors.New("--cluster-secret is missing: give every member the same long random text, such as that of `openssl rand -hex 16`")
	}
	return r, nil
}

func addMember(r *link.Roster, member string) error {
	name, address, _ := strings.Cut(member, "=")
	host, port, err := net.SplitHostPort(address)
	number, _ := strconv.ParseUint(port, 10, 32)
	ip, _ := netip.ParseAddr(host)
	switch {
	case err != nil || number == 0 || number > 65535:
		return fmt.Errorf("%q is not NAME=HOST:PORT", member)
	case !memberName.MatchString(name):
		return fmt.Errorf("%q is not a name: use up to 63 letters, digits, dots, dashes and underscores", name)
	case host == "" || ip.IsUnspecified():
		return fmt.Errorf("%s needs the host at which the other members reach it", member)
	case slices.Contains(r.Names, name):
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
