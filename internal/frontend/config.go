package frontend

import (
	"time"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/internal/auth"
)

// Config holds the settings that apply to every protocol. Comments give the settings' names.
type Config struct {
	Log   zerolog.Logger
	Users *auth.Users

	Connections    int           // max-connections
	ConnectTimeout time.Duration // connect-timeout
	ConnectBytes   int           // max-connect-size
	MemoryBytes    int           // max-memory
	Transactions   TransactionLimits
	AllowedOrigins []string // allowed-origins
}
