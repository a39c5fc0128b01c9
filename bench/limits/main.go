// Limits measures what no broker can beat on this machine.
//
//	limits disk DIR BATCH SECONDS   1 KiB messages a second, written and synced BATCH at a time
//	limits relay HOST:PORT          a STOMP server that passes messages on and stores nothing
package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "limits:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 2 && args[0] == "relay":
		listener, err := net.Listen("tcp", args[1])
		if err != nil {
			return err
		}
		return serveRelay(listener)
	case len(args) == 4 && args[0] == "disk":
		batch, _ := strconv.Atoi(args[2])
		seconds, _ := strconv.Atoi(args[3])
		if batch > 0 && batch<<10 <= fileBytes && seconds > 0 {
			return measureDisk(args[1], batch, time.Duration(seconds)*time.Second)
		}
	}
	return errors.New("usage: limits disk DIR BATCH SECONDS, or limits relay HOST:PORT")
}

const fileBytes = 64 << 20

// measureDisk overwrites blocks that exist, as a recycled log does, so a sync writes no metadata.
func measureDisk(dir string, batch int, duration time.Duration) error {
	path := vfs.Default.PathJoin(dir, "limits.tmp")
	file, err := vfs.Default.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	defer os.Remove(path)
	defer file.Close()
	noise := make([]byte, fileBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // never fails
	write := func(offset, size int) error {
		_, err := file.WriteAt(noise[offset:][:size], int64(offset))
		return err
	}
	// In small pieces, or the kernel would cache large pages and write all of one at each sync.
	for offset := 0; offset < fileBytes && err == nil; offset += 4 << 10 {
		err = write(offset, 4<<10)
	}
	err = errors.Join(err, file.Sync())
	batches, start := 0, time.Now()
	for ; err == nil && time.Since(start) < duration; batches++ {
		size := batch << 10
		err = errors.Join(write(batches%(fileBytes/size)*size, size), file.SyncData())
	}
	if err == nil {
		fmt.Printf("%.0f\n", float64(batches*batch)/time.Since(start).Seconds())
	}
	return err
}
