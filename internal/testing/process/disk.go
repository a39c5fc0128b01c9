package process

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
	if d.attached() {
		// Some other mount namespace was made meanwhile, and has a copy of the mount. Mounting the same
		// file again would give back the file system that was shut down.
		if err := d.replaceImage(); err != nil {
			return err
		}
	}
	return d.mount()
}

// attached reports whether any loop device has the image.
func (d *Disk) attached() bool {
	devices, _ := filepath.Glob("/sys/block/loop*") // the pattern is sound
	return slices.ContainsFunc(devices, func(device string) bool { return d.backs(device) == nil })
}

// backs returns nil only if a directory of sysfs is that of a loop device whose file is the image.
func (d *Disk) backs(device string) error {
	name, err := os.ReadFile(filepath.Join(device, "loop/backing_file"))
	if err != nil {
		return fmt.Errorf("%s is not a loop device: %w", device, err)
	}
	behind, behindErr := os.Stat(strings.TrimSuffix(string(name), "\n"))
	image, imageErr := os.Stat(d.image)
	if err := errors.Join(behindErr, imageErr); err != nil {
		return err
	}
	if !os.SameFile(behind, image) {
		return fmt.Errorf("%s does not hold %s", device, d.image)
	}
	return nil
}

func (d *Disk) replaceImage() error {
	copied := d.image + ".next"
	if err := runIn("", "cp", "--sparse=always", d.image, copied); err != nil {
		return err
	}
	return os.Rename(copied, d.image)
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
