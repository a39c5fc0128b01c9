package server

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/stompd/stompd/internal/config"
)

// Check is `stompd config check`: the checks of a start that touch neither the data directory nor a
// port. It writes the settings as they were understood to out, and what a start would warn of to notices.
func Check(cfg *config.Config, out, notices io.Writer) error {
	_, a, err := checkAccess(cfg)
	if err := errors.Join(err, checkCluster(cfg)); err != nil {
		return err
	}
	cfg.Describe(out, a.accounts)
	warnings := slices.Concat(cfg.Warnings, a.warnings)
	if cfg.File == "" {
		warnings = append(warnings, "no config file was given, so only variables and flags were checked")
	}
	for _, warning := range warnings {
		fmt.Fprintln(notices, "warning:", warning)
	}
	_, err = fmt.Fprintln(out, "ok")
	return err
}
