package admin

import (
	"context"
	"io"
	"net/http"
	"strconv"

	"github.com/stompd/stompd/internal/admin/api"
)

func (c *call) backup(api.Nothing) error {
	if !c.user.IsAdmin() {
		return failure(api.CodeForbidden, "a backup holds every message, so it needs the admin right on # (every destination)")
	}
	if err := c.engine.Sync(); err != nil {
		return err
	}
	copied, aboutBytes, err := c.Backup()
	if err != nil {
		return err
	}
	defer copied.Close()
	stopWatching := context.AfterFunc(c.ctx, func() { copied.Close() })
	defer stopWatching()
	c.audit("backup", false, nil).Msg(AuditMessage)
	c.out.Header().Set(api.BackupSizeHeader, strconv.FormatUint(aboutBytes, 10))
	beginAnswer(c.out, http.StatusOK, "application/octet-stream")
	if _, err := io.Copy(c.out, copied); err != nil {
		c.Log.Warn().Err(err).Str("remote", c.remote).Msg("a backup was cut off")
		panic(http.ErrAbortHandler) // so that no HTTP client takes it for whole
	}
	return nil
}
