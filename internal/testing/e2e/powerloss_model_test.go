package e2e

import (
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/stompd/stompd/internal/testing/peer"
)

// work is what a client asked one receipt for.
type work struct {
	acks      string // the name of a message, or empty
	sends     []string
	atomic    bool
	confirmed bool
}

func (w *work) frame(i int, queue string, headers ...string) *peer.Frame {
	return peer.Send(queue, bodyOf(w.sends[i]), append(headers, "name", w.sends[i], "_AMQ_DUPL_ID", w.sends[i])...)
}

// history is what clients had asked for, and been told, when the power failed.
type history struct {
	before map[string]int // what was stored at the start
	prefix string

	mu        sync.Mutex
	frozen    bool
	names     int
	works     []*work
	confirmed int
}

func (h *history) begin(acks string, sends int, atomic bool) *work {
	h.mu.Lock()
	defer h.mu.Unlock()
	w := &work{acks: acks, atomic: atomic}
	for range sends {
		h.names++
		w.sends = append(w.sends, fmt.Sprint(h.prefix, h.names))
	}
	if !h.frozen {
		h.works = append(h.works, w)
	}
	return w
}

func (h *history) finish(w *work, err error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil && !h.frozen {
		w.confirmed = true
		h.confirmed++
	}
	return err
}

// check returns the promises that what is stored now breaks.
func (h *history) check(stored map[string]int) (broken []string) {
	owed, allowed := maps.Clone(h.before), maps.Clone(h.before)
	for _, w := range h.works {
		for _, name := range w.sends {
			allowed[name] = 1
			if w.confirmed {
				owed[name] = 1
			}
		}
	}
	for _, w := range h.works {
		delete(owed, w.acks)
		if w.confirmed && stored[w.acks] > 0 {
			broken = append(broken, w.acks+" is back after a confirmed ack")
		}
		if w.atomic && !w.isWhole(stored) {
			broken = append(broken, fmt.Sprintf("the transaction %+v is half there", *w))
		}
	}
	for name := range owed {
		if stored[name] == 0 {
			broken = append(broken, name+" is lost")
		}
	}
	for name, copies := range stored {
		if copies > allowed[name] {
			broken = append(broken, name+" is doubled, or back from an earlier round")
		}
	}
	return broken
}

func (w *work) isWhole(stored map[string]int) bool {
	committed := stored[w.sends[0]] > 0
	return committed == (stored[w.sends[1]] > 0) && (w.acks == "" || committed == (stored[w.acks] == 0))
}

// doomedDisk loses power just before one of its writes or syncs: it keeps what would have remained,
// and freezes the history. The broker runs on, but nothing that it does afterwards counts.
type doomedDisk struct {
	*vfs.MemFS
	syncsLog bool // false plants the bug that the test is there to find
	loss     vfs.CrashCloneCfg
	history  *history
	fuse     int
	remains  *vfs.MemFS
	dead     chan struct{}
}

func (d *doomedDisk) burn() {
	d.history.mu.Lock()
	defer d.history.mu.Unlock()
	if d.fuse--; d.fuse == 0 {
		d.history.frozen, d.remains = true, d.CrashClone(d.loss)
		close(d.dead)
	}
}

func (d *doomedDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := d.MemFS.Create(name, category)
	return d.watch(f, name), err
}

func (d *doomedDisk) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f, err := d.MemFS.ReuseForWrite(old, name, category)
	return d.watch(f, name), err
}

// Rename keeps the marker from advancing on a disk that does not sync. The store would refuse to
// open behind it, and it is the check of the history that must be shown to notice the loss.
func (d *doomedDisk) Rename(old, name string) error {
	if _, err := d.Stat(name); err == nil && !d.syncsLog && strings.HasSuffix(name, "stompd.marker") {
		return nil
	}
	return d.MemFS.Rename(old, name)
}

func (d *doomedDisk) watch(f vfs.File, name string) vfs.File {
	return &doomedFile{File: f, disk: d, lies: !d.syncsLog && strings.HasSuffix(name, ".log")}
}

type doomedFile struct {
	vfs.File
	disk *doomedDisk
	lies bool
}

func (f *doomedFile) Write(p []byte) (int, error) {
	f.disk.burn()
	return f.File.Write(p)
}

func (f *doomedFile) SyncData() error { return f.Sync() }

func (f *doomedFile) Sync() error {
	if f.disk.burn(); f.lies {
		return nil
	}
	return f.File.Sync()
}
