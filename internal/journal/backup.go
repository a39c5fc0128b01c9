package journal

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"
)

// maxBackups is small because each one keeps what is consumed meanwhile on disk.
const maxBackups = 2

// Why there is no backup.
var (
	ErrBackupsBusy = fmt.Errorf("%d backups are already being taken: wait for one to end", maxBackups)
	errBackupEnded = errors.New("this node is stopping, or replacing its data")
)

// backups are the streams under way. Each is written into a pipe, so that it can be broken off
// whatever its reader does.
type backups struct {
	mu      sync.Mutex
	allowed bool
	pipes   map[*io.PipeWriter]bool
	running sync.WaitGroup
}

func (b *backups) allow() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.allowed = true
	b.pipes = map[*io.PipeWriter]bool{}
}

// end returns once no backup reads the database.
func (b *backups) end() {
	b.mu.Lock()
	b.allowed = false
	for pipe := range b.pipes {
		pipe.CloseWithError(errBackupEnded)
	}
	b.mu.Unlock()
	b.running.Wait()
}

// Backup returns the applied state as a snapshot stream, and about how long that is. It may run
// beside anything: Close and Install do not wait for the reader, whose next Read then fails.
func (s *Store) Backup() (stream io.ReadCloser, aboutBytes uint64, err error) {
	b := &s.backups
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.allowed {
		return nil, 0, errBackupEnded
	} else if len(b.pipes) >= maxBackups {
		return nil, 0, ErrBackupsBusy
	}
	snap, err := s.Snapshot()
	if err != nil {
		return nil, 0, err
	}
	stream, pipe := io.Pipe()
	b.pipes[pipe] = true
	b.running.Go(func() {
		err := errors.Join(snap.Export(pipe), snap.Close())
		b.mu.Lock()
		defer b.mu.Unlock()
		delete(b.pipes, pipe)
		pipe.CloseWithError(err)
	})
	return stream, s.heldBytes(), nil
}

// VerifyBackup reads a stream to its end, and fails unless it is one whole snapshot.
func VerifyBackup(r io.Reader) error {
	in := &snapshotReader{r: bufio.NewReaderSize(r, snapshotBuffer)}
	if _, err := in.header(); err != nil {
		return err
	}
	for {
		key, _, err := in.record()
		if err != nil {
			return err
		} else if len(key) == 0 {
			return in.end()
		}
	}
}

func (in *snapshotReader) end() error {
	_, err := in.r.ReadByte()
	switch {
	case err == nil:
		return fmt.Errorf("%w: more follows its end", ErrBadSnapshot)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}
