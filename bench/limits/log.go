//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"
)

// blockBytes is what direct writes are aligned to, in the file and in memory.
const blockBytes = 4 << 10

// log is a file that is overwritten round and round, so that a sync writes no metadata.
type log struct {
	file   *os.File
	size   int
	offset int
}

func createLog(dir string, size int) (*log, error) {
	path := filepath.Join(dir, "floor.log")
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|syscall.O_DIRECT, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; choose a directory on a disk, which allows direct writes", err)
	}
	l := &log{file: file, size: size}
	if err := l.write(alignedBuffer(size)[:size]); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return l, nil
}

// alignedBuffer returns an empty buffer that can be written directly. size is a number of whole blocks.
func alignedBuffer(size int) []byte {
	memory := make([]byte, size+blockBytes)
	aligned := memory[-uintptr(unsafe.Pointer(&memory[0]))%blockBytes:]
	return aligned[:0:size]
}

// write makes the contents of an aligned buffer durable.
func (l *log) write(data []byte) error {
	blocks := data[:(len(data)+blockBytes-1)/blockBytes*blockBytes]
	if l.offset+len(blocks) > l.size {
		l.offset = 0
	}
	if _, err := l.file.WriteAt(blocks, int64(l.offset)); err != nil {
		return err
	}
	l.offset += len(blocks)
	return syscall.Fdatasync(int(l.file.Fd()))
}
