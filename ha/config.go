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
)

// Config describes a cluster, and says which member this is.
type Config struct {
	Node    string
	Members []string // NAME=HOST:PORT, the same on every member
	Witness string
	Secret  string
	// ForbidSolo stops a pair from confirming messages while its backup is away.
	ForbidSolo bool
	// CatchUpBytes is how much journal is kept for a member that is away. Beyond it, the member
	// needs a snapshot.
	CatchUpBytes uint64
	// MaxRelayed bounds the clients that are held or relayed.
	MaxRelayed int
	Log        zerolog.Logger
}

// roster is the checked member list.
type roster struct {
	names     []string
	addresses map[string]string
	text      string // for comparing with the other members'
}

var memberName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

const clusterExample = "--cluster a=HOST:PORT,b=HOST:PORT,w=HOST:PORT --witness w"

func (c Config) roster() (roster, error) {
	r := roster{addresses: map[string]string{}, text: "--cluster " + strings.Join(c.Members, ",")}
	if c.Witness != "" {
		r.text += " --witness " + c.Witness
	}
	for _, member := range c.Members {
		if err := r.add(member); err != nil {
			return r, fmt.Errorf("--cluster: %w", err)
		}
	}
	names := strings.Join(r.names, ", ")
	switch n := len(r.names); {
	case n == 0:
		return r, errors.New("--node, --witness and --cluster-secret need a member list: add " + clusterExample + ", or leave them out to run alone")
	case c.Witness != "" && r.addresses[c.Witness] == "":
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
	case r.addresses[c.Node] == "":
		return r, fmt.Errorf("--node %s is not in --cluster: choose one of %s", c.Node, names)
	case c.Secret == "":
		return r, errors.New("--cluster-secret is missing: give every member the same long random text, such as that of `openssl rand -hex 16`")
	}
	return r, nil
}

func (r *roster) add(member string) error {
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
	case slices.Contains(r.names, name):
		return fmt.Errorf("%s is listed twice", name)
	}
	for _, other := range r.names {
		if r.addresses[other] == address {
			return fmt.Errorf("%s and %s are both at %s: give each its own address", other, name, address)
		}
	}
	r.names, r.addresses[name] = append(r.names, name), address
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
