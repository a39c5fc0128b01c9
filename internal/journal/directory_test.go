package journal

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func readFile(t *testing.T, files vfs.FS, path string) []byte {
	f, err := files.Open(path)
	check(t, err)
	defer f.Close()
	data, err := io.ReadAll(f)
	check(t, err)
	return data
}

func writeFile(t *testing.T, files vfs.FS, path string, data []byte) {
	f, err := files.Create(path, vfs.WriteCategoryUnspecified)
	check(t, err)
	_, err = f.Write(data)
	check(t, errors.Join(err, f.Close()))
}

func TestFormat1MarkerStaysReadable(t *testing.T) {
	m, err := decodeMarker([]byte("stompd data directory\nformat 1\nstore ABC\ndatabase 2\nsyncs 77\ncrc32 6648c96e\n"))
	if want := (marker{"ABC", 2, 77, 1}); m != want || err != nil {
		t.Fatalf("read %+v, %v; want %+v", m, err, want)
	}
}

func TestEveryFlippedBitOfTheMarkerIsNoticed(t *testing.T) {
	good := marker{"ABC", 2, 77, 1}.encode()
	for bit := range 8 * len(good) {
		bad := bytes.Clone(good)
		bad[bit/8] ^= 1 << (bit % 8)
		if _, err := decodeMarker(bad); err == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestALockedDirectoryOpensOnceItIsFree(t *testing.T) {
	for _, o := range []Options{{Dir: testDir, FS: vfs.NewMem()}, {Dir: t.TempDir()}} {
		o.Machine = &shelf{}
		first := openWith(t, o)
		if _, err := Open(o); !errors.Is(err, ErrLocked) {
			t.Fatalf("the second Open returned %v", err)
		}
		check(t, first.Close())
		if second := openWith(t, o); second.ID() != first.ID() || first.ID() == "" {
			t.Errorf("the id went from %q to %q", first.ID(), second.ID())
		}
	}
}

func TestAFreshVolumeCountsAsEmpty(t *testing.T) {
	files := vfs.NewMem()
	check(t, files.MkdirAll(testDir+"/lost+found", 0o700))
	s, _ := openShelf(t, files)
	goAlone(t, s, []byte("held"))
}

func TestDamageIsRefusedAgainAndAgain(t *testing.T) {
	const database = testDir + "/db-000001"
	alterLog := func(change func([]byte) []byte) func(vfs.FS) {
		return func(files vfs.FS) {
			names, err := files.List(database)
			check(t, err)
			path := database + "/" + slices.Max(slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".log") }))
			writeFile(t, files, path, change(readFile(t, files, path)))
		}
	}
	for name, harm := range map[string]func(vfs.FS){
		"no marker":    func(files vfs.FS) { check(t, files.Remove(testDir+"/"+markerFile)) },
		"empty marker": func(files vfs.FS) { writeFile(t, files, testDir+"/"+markerFile, nil) },
		"no database":  func(files vfs.FS) { check(t, files.RemoveAll(database)) },
		"short log":    alterLog(func(log []byte) []byte { return log[:bytes.Index(log, []byte("held last"))] }),
		"altered log":  alterLog(func(log []byte) []byte { return bytes.Replace(log, []byte("held last"), []byte("held lost"), 1) }),
	} {
		files := vfs.NewMem()
		s, _ := openShelf(t, files)
		goAlone(t, s, []byte("held first"), []byte("held last"))
		check(t, s.Close())
		harm(files)
		for range 2 {
			if _, err := tryOpen(files); !errors.Is(err, ErrDamaged) {
				t.Errorf("%s: Open returned %v", name, err)
			}
		}
	}
}

func TestTheMarkerFollowsWithoutAClose(t *testing.T) {
	s, _ := openShelf(t, vfs.NewMem())
	goAlone(t, s, []byte("held"))
	waitUntil(t, "the marker has every sync", func() bool {
		m, err := s.dir.readMarker()
		check(t, err)
		return m.syncs == 3
	})
}

func TestPowerLossWhileADirectoryIsMade(t *testing.T) {
	files := vfs.NewCrashableMem()
	remains := make(chan *vfs.MemFS, 1000)
	s, _ := openShelf(t, errorfs.Wrap(files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			remains <- files.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * (len(remains) % 3), RNG: rand.New(rand.NewPCG(uint64(len(remains)), 1))})
		}
		return nil
	})))
	check(t, s.Close())
	if len(remains) < 20 {
		t.Fatalf("only %d points were reached", len(remains))
	}
	for len(remains) > 0 {
		s, _ := openShelf(t, <-remains)
		goAlone(t, s)
		check(t, s.Close())
	}
}
