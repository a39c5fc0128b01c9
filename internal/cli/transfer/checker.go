package transfer

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/stompd/stompd/internal/message"
	"github.com/stompd/stompd/protocol"
)

// idHeaders are the names of the duplicate id. The first is the one that a transfer writes.
var idHeaders = []string{message.DuplicateID.String(), message.HornetQDuplicateID.String(), message.DedupID.String()}

const madeIDPrefix = "transfer-"

// identity is how the target will know a message.
type identity struct {
	own    string // the duplicate id that it brought and keeps, if any
	digest string // the same in each run: its mark if it has an id of its own, and else the id's stem
}

func (id identity) made() string { return madeIDPrefix + id.digest }

// checker decides, before a message is sent, whether it can be moved safely.
type checker struct {
	Transfer
	source, target product
	// The digests made from IDHeader lately, in two generations so that they are bounded.
	recent, older map[string]bool
}

const recentDigests = 100_000

func newChecker(t Transfer, from, to *conn) *checker {
	return &checker{Transfer: t, source: from.product, target: to.product, recent: map[string]bool{}}
}

// check returns the identity of a message, and an error if the run must stop at it.
func (c *checker) check(m *protocol.Frame) (identity, error) {
	id, err := c.identify(m)
	switch {
	case err != nil:
		return id, err
	case !c.AnyBody && c.source.mayHaveSpoiled(m):
		return id, fmt.Errorf("the message %.200q came with an empty or garbled body, as a JMS MapMessage, ObjectMessage or StreamMessage does: "+
			"STOMP cannot carry those. Take it off the source with a JMS client. If it is meant to be so, add --any-body", c.source.lastingID(m))
	case id.own != "" && c.target == artemis && !c.DropDuplicates:
		return id, fmt.Errorf("a message has the duplicate id %.200q, and if Artemis knows that id it will drop the message without a word. "+
			"Add --new-ids to replace such ids, or --drop-duplicates to keep them and accept that", id.own)
	case id.own == "" && c.IDHeader != "" && c.repeats(id.digest):
		return id, fmt.Errorf("two messages have the same body and %q, %.200q, so the target would drop the second. "+
			"Name a header that tells messages apart with --id-header", c.IDHeader, get(m, c.IDHeader))
	}
	return id, nil
}

func (c *checker) identify(m *protocol.Frame) (identity, error) {
	own := c.ownID(m)
	name := c.source.lastingID(m)
	if own != "" {
		name = own
	} else if c.IDHeader != "" {
		name = get(m, c.IDHeader)
	}
	if name == "" {
		return identity{}, fmt.Errorf("a message has no %q to make its duplicate id from. Name a header that all have with --id-header",
			cmp.Or(c.IDHeader, "message-id"))
	}
	// Two brokers may well give the same message id, but hardly to the same body at the same moment.
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q ", name, get(m, "timestamp"))
	digest.Write(m.Body)
	return identity{own: own, digest: hex.EncodeToString(digest.Sum(nil)[:16])}, nil
}

// ownID returns the duplicate id that a message keeps. An id from an earlier transfer does not
// count, or a queue could not be moved to where it once was.
func (c *checker) ownID(m *protocol.Frame) string {
	if c.NewIDs {
		return ""
	}
	for _, name := range idHeaders {
		if id := get(m, name); id != "" && !strings.HasPrefix(id, madeIDPrefix) {
			return id
		}
	}
	return ""
}

// repeats notes a digest, and reports whether this run has met it lately.
func (c *checker) repeats(digest string) bool {
	if c.recent[digest] || c.older[digest] {
		return true
	}
	if len(c.recent) == recentDigests {
		c.older = c.recent
		c.recent = map[string]bool{}
	}
	c.recent[digest] = true
	return false
}
