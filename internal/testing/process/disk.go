package process

import (
	"errors"
	"os"
	"time"
)

// Disk is an ext4 file system in a file, whose power can be cut. It needs Linux, root and loop devices.
type Disk struct {
	Dir   string // where it is mounted
	image string
}

// NewDisk makes the directory dir and a sparse image beside it, and mounts the one on the other.
// Neither may exist yet.
func NewDisk(dir string) (*Disk, error) {
	if os.Getuid() != 0 {
		return nil, errors.New("only root may mount a file system")
	}
	d := &Disk{Dir: dir, image: dir + ".ext4"}
	image, err := os.OpenFile(d.image, os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(image.Close(), os.Mkdir(dir, 0o700)); err != nil {
		return nil, err
	}
	// Few inodes and a small journal leave little to write before the first use.
	if err := runIn("", "mkfs.ext4", "-q", "-N", "4096", "-J", "size=16", d.image, "2G"); err != nil {
		return nil, err
	}
	if err := d.mount(); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Disk) mount() error { return runIn("", "mount", "-o", "loop", d.image, d.Dir) }

// CutPower drops whatever ext4 has not committed, and mounts what is left. Kill the disk's users first.
func (d *Disk) CutPower() error {
	if err := d.shutDown(); err != nil {
		return err
	}
	if err := d.Unmount(); err != nil {
		return err
	}
	return d.mount()
}

// Unmount leaves the image. It tries for a while, since a child that another goroutine is starting
// holds this process's open files until it runs its program.
func (d *Disk) Unmount() error {
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		err := runIn("", "umount", d.Dir)
		if err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
