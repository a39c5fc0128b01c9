//go:build !linux

package stompdtest

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
