package config

import (
	"io/fs"
	"os"
)

// copyOwner does nothing: here a new file takes its access rules from its directory.
func copyOwner(*os.File, fs.FileInfo) error { return nil }
