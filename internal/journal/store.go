package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/rs/zerolog"
)

// Options say what to open.
type Options struct {
	Dir          string
	FS           vfs.FS // nil is the real disk
	Log          zerolog.Logger
	Machine      Machine
	MinFreeBytes uint64 // with less free disk than this, the store is Full
	MemoryBytes  int    // for memtables and cached blocks; 0 is the default
	OpenTables   int    // about how many tables are kept open; 0 is the default
	// Failed is called once, on any goroutine, if the disk or the database fails for good. It must
	// not block. Calls of the store, Close too, then mostly return the cause, but may never return.
	Failed func(error)
}

var errClosed = errors.New("the journal is closed")

// Store is an open data directory. At all times floor <= applied <= last, and every entry in
// (floor, last] exists.
//
// One Write may run beside one Apply, and reads beside both. Nothing may run beside Close or a
// switch of databases. Once a write has failed, every later one fails too.
type Store struct {
	dir          directory
	log          zerolog.Logger
	machine      Machine
	minFreeBytes uint64
	memoryBytes  int
	openTables   int
	id           string
	lock         io.Closer
	db           *pebble.DB
	recent       vfs.File
	backups      backups
	spills       spills
	huge         hugeEntries
	batchCounter
	fuse   fuse
	failed func(error)

	writing sync.Mutex
	syncs   atomic.Uint64 // the count under syncsKey that is known to be durable

	applying sync.Mutex // held from a call of the machine until its batch is committed
	deleted  indexRange // covers the entries deleted since space was last reclaimed
	scratch  []Entry

	mu                   sync.Mutex // never held during I/O
	floor, applied, last Position
	failure              error

	marking sync.Mutex // held while the marker file is replaced
	marker  marker     // as on disk; changed under both marking and mu

	full           atomic.Bool
	wakeWatcher    chan struct{}
	wakeJanitor    chan struct{}
	wakeRescuer    chan struct{}
	stopBackground func()
}

// Open locks a data directory, making it if need be, and loads the Machine. It applies nothing,
// since only the caller knows which entries are committed. A directory that is refused as newer or
// foreign is left untouched.
func Open(o Options) (*Store, error) {
	s := &Store{
		dir:          directory{cmp.Or(o.FS, vfs.Default), o.Dir},
		log:          o.Log,
		machine:      o.Machine,
		minFreeBytes: o.MinFreeBytes,
		memoryBytes:  cmp.Or(o.MemoryBytes, defaultMemoryBytes),
		openTables:   o.OpenTables,
		failed:       o.Failed,
		wakeWatcher:  make(chan struct{}, 1),
		wakeJanitor:  make(chan struct{}, 1),
		wakeRescuer:  make(chan struct{}, 1),
	}
	if err := s.open(); err != nil {
		return nil, fmt.Errorf("data directory %s: %w", o.Dir, s.fuse.verdict(errors.Join(err, s.release())))
	}
	s.startBackground()
	return s, nil
}

func (s *Store) open() (err error) {
	s.lock, s.marker, err = s.dir.claim()
	if err != nil {
		return err
	}
	s.id = s.marker.store
	if err := s.checkRoomToOpen(); err != nil {
		return err
	}
	isNew := s.marker.syncs == 0
	if err := s.clearSuspicion(); err != nil {
		return err
	}
	files := &keeper{FS: s.dir.fs}
	options := s.databaseOptions(files)
	options.ErrorIfNotExists = !isNew
	s.db, err = s.openWith(s.marker.database, options)
	if err != nil {
		return err
	}
	if err := s.load(); err != nil {
		return err
	}
	files.release()
	if err := s.openRecent(); err != nil {
		return err
	}
	if isNew { // from here on, a missing database is damage
		if err := s.Write(nil, true); err != nil {
			return err
		}
		return s.advanceMarker()
	}
	return s.dir.removeOtherDatabases(s.marker.database)
}

// load takes the positions from the database, and hands it to the machine.
func (s *Store) load() error {
	var floor, applied Position
	var syncs uint64
	if err := errors.Join(
		readNumbers(s.db, floorKey, &floor.Index, &floor.Term),
		readNumbers(s.db, appliedKey, &applied.Index, &applied.Term),
		readNumbers(s.db, syncsKey, &syncs),
	); err != nil {
		return err
	}
	if confirmed := max(s.marker.syncs, s.dir.readRecent(s.marker.store)); syncs < confirmed {
		return damage("the database ends at synced write %d, but %d were confirmed, so its newest log file is missing or spoilt", syncs, confirmed)
	}
	if err := s.checkForHoles(); err != nil {
		return err
	}
	last, err := s.findLast(applied)
	if err != nil {
		return err
	}
	s.syncs.Store(syncs)
	s.deleted = indexRange{0, floor.Index + 1} // an earlier run may have left space to reclaim
	s.mu.Lock()
	s.floor, s.applied, s.last = floor, applied, last
	s.mu.Unlock()
	s.spills.dropAll()
	return s.machine.Load(source{s.db, s})
}

func (s *Store) startBackground() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.watch(ctx) })
	running.Go(func() { s.keepRescuing(ctx) })
	running.Go(func() { s.keepReclaiming(ctx) })
	s.backups.allow()
	s.stopBackground = func() {
		s.backups.end()
		cancel()
		running.Wait()
	}
}

// Close makes everything written so far durable and gives up the directory.
func (s *Store) Close() error {
	s.stopBackground()
	if s.db == nil {
		return nil
	}
	if err := s.advanceMarker(); err != nil { // an older marker is still true
		s.log.Warn().Err(err).Msg("cannot update the marker file")
	}
	s.mu.Lock()
	s.failure = errClosed
	s.mu.Unlock()
	return s.fuse.verdict(s.release())
}

func (s *Store) release() (err error) {
	s.spills.dropAll()
	if s.db != nil {
		err = s.db.Close()
	}
	if s.recent != nil {
		err = errors.Join(err, s.recent.Close())
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	s.db, s.recent, s.lock = nil, nil, nil
	return err
}

// ID is made with the directory, at random, and never changes.
func (s *Store) ID() string { return s.id }

// Floor is the position above which the journal is whole.
func (s *Store) Floor() Position { return s.position(&s.floor) }

// Applied is the last entry that has taken effect.
func (s *Store) Applied() Position { return s.position(&s.applied) }

// Last is the last entry written.
func (s *Store) Last() Position { return s.position(&s.last) }

func (s *Store) position(p *Position) Position {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *p
}

// Err says why the store takes no more writes, or is nil.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.failure
}

// fail keeps the first failure, and returns it.
func (s *Store) fail(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = cmp.Or(s.failure, err)
	return s.failure
}
