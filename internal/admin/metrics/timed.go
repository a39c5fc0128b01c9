package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/stompd/stompd/internal/journal"
)

// Timed returns a log whose syncs are measured.
func (m *Metrics) Timed(log journal.Log) journal.Log {
	timed := timedLog{log, m.syncs}
	switch log := log.(type) {
	case journal.OverlappingLog:
		return timedOverlappingLog{timed, log}
	case journal.StagedLog:
		return timedStagedLog{timed, log}
	}
	return timed
}

type timedLog struct {
	journal.Log
	syncs prometheus.Observer
}

func (l timedLog) Append(payloads [][]byte) error {
	start := time.Now()
	err := l.Log.Append(payloads)
	l.syncs.Observe(time.Since(start).Seconds())
	return err
}

type timedStagedLog struct {
	timedLog
	staged journal.StagedLog
}

func (l timedStagedLog) Write(payloads [][]byte, placed func(apply func() error)) error {
	start := time.Now()
	err := l.staged.Write(payloads, placed)
	l.syncs.Observe(time.Since(start).Seconds())
	return err
}

type timedOverlappingLog struct {
	timedLog
	overlapping journal.OverlappingLog
}

func (l timedOverlappingLog) Start(payloads [][]byte) (journal.Flight, error) {
	start := time.Now()
	flight, err := l.overlapping.Start(payloads)
	return timedFlight{flight, start, l.syncs}, err
}

type timedFlight struct {
	journal.Flight
	start time.Time
	syncs prometheus.Observer
}

func (f timedFlight) Durable() error {
	err := f.Flight.Durable()
	f.syncs.Observe(time.Since(f.start).Seconds())
	return err
}
