package link

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/stompd/stompd/ha/internal/replica"
)

// A message on the wire. Numbers are big-endian.
//
//	size (4), kind (1), cluster (8), entries (4), body
//	for each entry: index (8), term (8), type (1), size (4), data
//
// The body is a beacon in JSON, or a Raft message in protobuf. Entries follow it in place of being
// inside it, so that their data is not copied to encode or decode it.
const (
	kindBeacon = iota + 1
	kindRaft
	kindStripped

	headBytes      = 13
	entryHeadBytes = 17
	maxBodyBytes   = 64 << 10
	maxEntries     = 1 << 20
	bufferBytes    = 64 << 10

	// MaxEntryBytes is the largest entry that a link carries.
	MaxEntryBytes = 1 << 30
)

// WriteMessage encodes m. The caller flushes.
func WriteMessage(w *bufio.Writer, m replica.Message) error {
	kind, body, err := encodeBody(m)
	if err != nil {
		return err
	}
	entries := m.Raft.GetEntries()
	head := binary.BigEndian.AppendUint32(w.AvailableBuffer(), uint32(headBytes+len(body)))
	head = binary.BigEndian.AppendUint64(append(head, kind), m.Cluster)
	head = binary.BigEndian.AppendUint32(head, uint32(len(entries)))
	_, err = w.Write(append(head, body...))
	for _, e := range entries {
		head = binary.BigEndian.AppendUint64(w.AvailableBuffer(), e.GetIndex())
		head = append(binary.BigEndian.AppendUint64(head, e.GetTerm()), byte(e.GetType()))
		_, _ = w.Write(binary.BigEndian.AppendUint32(head, uint32(len(e.GetData())))) // a bufio.Writer repeats its error
		_, err = w.Write(e.GetData())
	}
	return err
}

func encodeBody(m replica.Message) (kind byte, body []byte, err error) {
	if m.Beacon != nil {
		body, err = json.Marshal(m.Beacon)
		return kindBeacon, body, err
	}
	r := m.Raft
	body, err = proto.Marshal(&pb.Message{
		Type: r.Type, To: r.To, From: r.From, Term: r.Term, LogTerm: r.LogTerm, Index: r.Index, Commit: r.Commit,
		Snapshot: r.Snapshot, Reject: r.Reject, RejectHint: r.RejectHint, Context: r.Context,
	})
	if m.Stripped {
		return kindStripped, body, err
	}
	return kindRaft, body, err
}

// ReadMessage decodes one message, and reads nothing beyond it.
func ReadMessage(r io.Reader) (m replica.Message, err error) {
	head, err := readSized(r, headBytes+maxBodyBytes)
	if err != nil {
		return m, err
	} else if len(head) < headBytes {
		return m, errors.New("a member sent a message that is cut short")
	}
	kind := head[0]
	count := binary.BigEndian.Uint32(head[9:])
	body := head[headBytes:]
	m.Cluster = binary.BigEndian.Uint64(head[1:])
	m.Stripped = kind == kindStripped
	switch {
	case kind == kindBeacon && count == 0:
		m.Beacon = &replica.Beacon{}
		return m, json.Unmarshal(body, m.Beacon)
	case kind != kindRaft && kind != kindStripped || count > maxEntries:
		return m, fmt.Errorf("a member sent a message of kind %d with %d entries", kind, count)
	}
	m.Raft = &pb.Message{}
	if err := proto.Unmarshal(body, m.Raft); err != nil {
		return m, err
	}
	m.Raft.Entries, err = readEntries(r, count)
	return m, err
}

func readEntries(r io.Reader, count uint32) (entries []*pb.Entry, err error) {
	var head [entryHeadBytes]byte
	room := uint32(MaxEntryBytes) // Raft sends a large entry alone
	for range count {
		if _, err := io.ReadFull(r, head[:]); err != nil {
			return nil, err
		}
		data, err := readSized(r, room)
		if err != nil {
			return nil, err
		}
		room -= uint32(len(data))
		entries = append(entries, &pb.Entry{
			Index: new(binary.BigEndian.Uint64(head[:])), Term: new(binary.BigEndian.Uint64(head[8:])),
			Type: pb.EntryType(head[16]).Enum(), Data: data,
		})
	}
	return entries, nil
}
