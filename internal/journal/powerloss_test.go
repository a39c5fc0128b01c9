package journal

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// remnant is what a power loss left, and the last entry that had been confirmed by then.
type remnant struct {
	files     *vfs.MemFS
	confirmed uint64
}

// goOn opens a remnant and appends to it. It returns what a power loss might have left at about one
// write in oneIn.
func (r remnant) goOn(t *testing.T, random *rand.Rand, appends, oneIn int) (left []remnant) {
	var mu sync.Mutex
	var confirmed atomic.Uint64
	confirmed.Store(r.confirmed)
	dice := rand.New(rand.NewPCG(random.Uint64(), 0))
	files := errorfs.Wrap(r.files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && dice.IntN(oneIn) == 0 {
			before := confirmed.Load()
			loss := vfs.CrashCloneCfg{UnsyncedDataPercent: []int{0, 50, 90, 100}[dice.IntN(4)], RNG: dice}
			left = append(left, remnant{r.files.CrashClone(loss), before})
		}
		return nil
	}))
	// With so little memory, logs are changed and recycled every few entries.
	s, err := Open(Options{Dir: testDir, FS: files, Machine: &shelf{}, MemoryBytes: 768 << 10})
	check(t, err)
	if last := s.Last().Index; last < r.confirmed {
		t.Errorf("the journal ends at %d, but %d was confirmed", last, r.confirmed)
	}
	log := goAlone(t, s)
	for range appends {
		size := 1 + random.IntN([]int{100, blockBytes, 2 * growBytes}[random.IntN(3)])
		check(t, log.Append([][]byte{bytes.Repeat([]byte("x"), size)}))
		confirmed.Store(s.Last().Index)
	}
	check(t, s.Close())
	return left
}

func TestPowerLossTwiceInARow(t *testing.T) {
	random, oneIn, tried := rand.New(rand.NewPCG(1, 2)), 10, 0
	if testing.Short() {
		oneIn = 25
	}
	for _, once := range (remnant{files: vfs.NewCrashableMem()}).goOn(t, random, 30, oneIn) {
		for _, twice := range once.goOn(t, random, 2, oneIn) {
			twice.goOn(t, random, 0, 1<<30)
			tried++
		}
	}
	if tried < 10 {
		t.Fatalf("only %d points were reached", tried)
	}
}

func TestAManifestIsDurableBeforeAnythingNamesIt(t *testing.T) {
	files := vfs.NewCrashableMem()
	check(t, openAndClose(files))
	var named atomic.Int32
	check(t, openAndClose(errorfs.Wrap(files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if name := files.PathBase(op.Path); op.Kind == errorfs.OpCreate && strings.HasPrefix(name, "marker.manifest.") {
			named.Add(1)
			manifest := files.PathJoin(files.PathDir(op.Path), name[strings.LastIndex(name, ".")+1:])
			if _, err := files.CrashClone(vfs.CrashCloneCfg{}).Stat(manifest); err != nil {
				t.Errorf("a power loss could leave %s alone: %v", name, err)
			}
		}
		return nil
	}))))
	if named.Load() == 0 {
		t.Fatal("no manifest was made")
	}
}

func openAndClose(files vfs.FS) error {
	s, err := tryOpen(files)
	if err != nil {
		return err
	}
	return s.Close()
}
