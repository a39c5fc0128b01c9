package server

import (
	"time"

	"github.com/rs/zerolog"

	"github.com/stompd/stompd/internal/auth"
)

func (s *server) guard() auth.Guard {
	return auth.Guard{Users: s.users, Hosts: s.cfg.AllowedHosts, Log: s.log.Sample(&zerolog.BurstSampler{Burst: 20, Period: time.Second})}
}
