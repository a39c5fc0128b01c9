package ha

import (
	"context"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	pb "go.etcd.io/raft/v3/raftpb"

	"github.com/stompd/stompd/ha/internal/replica"
	"github.com/stompd/stompd/internal/journal"
)

// A member that reported a long backlog only at its end would be taken for stalled.
func TestADiskReportsAsItWorksThroughALongLog(t *testing.T) {
	store, err := journal.Open(smallStore(vfs.NewMem(), hoarder{}))
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	d := &disk{store: store, queued: make(chan struct{}, 1)}
	const last = 3
	for index := uint64(1); index <= last; index++ {
		entries := []*pb.Entry{{Index: new(index), Term: new(uint64(1)), Data: make([]byte, replica.ApplyJobBytes)}}
		d.submit(job{Job: &replica.Job{Append: entries, Sync: true}})
		d.submit(job{Job: &replica.Job{Apply: entries}})
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var reportedAt []uint64
	err = d.run(ctx, func(jobs []job) {
		if len(jobs[len(jobs)-1].Apply) > 0 {
			reportedAt = append(reportedAt, store.Applied().Index)
		}
		if store.Applied().Index == last {
			stop()
		}
	})
	if want := []uint64{1, 2, 3}; err != nil || !slices.Equal(reportedAt, want) {
		t.Errorf("it reported after applying %v, want %v; error: %v", reportedAt, want, err)
	}
}
