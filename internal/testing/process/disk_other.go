//go:build !linux

package process

import "errors"

func (d *Disk) shutDown() error { return errors.New("a power cut needs Linux") }
