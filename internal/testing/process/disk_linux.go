package process

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	ext4Shutdown   = 0x8004587d // EXT4_IOC_SHUTDOWN
	ext4NoLogFlush = 2          // EXT4_GOING_FLAGS_NOLOGFLUSH
)

// shutDown stops the file system without committing its journal.
func (d *Disk) shutDown() error {
	root, err := os.Open(d.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	// On any other descriptor, the call would stop a file system that the machine needs.
	if err := d.backs(root); err != nil {
		return err
	}
	return unix.IoctlSetPointerInt(int(root.Fd()), ext4Shutdown, ext4NoLogFlush)
}

// backs returns nil only if f lies on a loop device, and the file behind that device is the image.
func (d *Disk) backs(f *os.File) error {
	var stat unix.Stat_t
	if err := unix.Fstat(int(f.Fd()), &stat); err != nil {
		return err
	}
	name, err := os.ReadFile(fmt.Sprintf("/sys/dev/block/%d:%d/loop/backing_file", unix.Major(stat.Dev), unix.Minor(stat.Dev)))
	if err != nil {
		return fmt.Errorf("%s is not on a loop device: %w", f.Name(), err)
	}
	behind, behindErr := os.Stat(strings.TrimSuffix(string(name), "\n"))
	image, imageErr := os.Stat(d.image)
	if err := errors.Join(behindErr, imageErr); err != nil {
		return err
	}
	if !os.SameFile(behind, image) {
		return fmt.Errorf("%s is not on %s", f.Name(), d.image)
	}
	return nil
}
