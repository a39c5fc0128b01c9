package main

import (
	"math"
	"testing"
	"testing/fstest"
)

func TestTheTightestMemoryLimitCounts(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  int64
	}{
		"no control groups": {nil, math.MaxInt64},
		"no limit":          {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"}, math.MaxInt64},
		"a container":       {map[string]string{"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "1000\n"}, 1000},
		"a container on version 1": {map[string]string{
			"proc/self/cgroup": "5:cpu:/docker/a\n4:memory:/docker/a\n", "sys/fs/cgroup/memory/memory.limit_in_bytes": "2000\n",
		}, 2000},
		"a service in a smaller slice": {map[string]string{
			"proc/self/cgroup":                           "0::/a.slice/b.service\n",
			"sys/fs/cgroup/a.slice/memory.max":           "3000\n",
			"sys/fs/cgroup/a.slice/b.service/memory.max": "4000\n",
		}, 3000},
	} {
		root := fstest.MapFS{}
		for path, text := range c.files {
			root[path] = &fstest.MapFile{Data: []byte(text)}
		}
		if got := memoryLimit(root); got != c.want {
			t.Errorf("%s: %d, want %d", name, got, c.want)
		}
	}
}

func TestGarbageFollowsThePartOfTheHeapThatCostsToCollect(t *testing.T) {
	for _, c := range []struct {
		name                 string
		liveMiB, pointersMiB uint64
		want                 int
	}{
		{"before the first collection", 0, 0, 50},
		{"a backlog", 200, 0, 20},
		{"a large ring of ids", 1000, 10, 10},
		{"many connections", 400, 360, 50},
	} {
		if got := garbagePercent(c.liveMiB<<20, c.pointersMiB<<20); got != c.want {
			t.Errorf("%s: %d%%, want %d%%", c.name, got, c.want)
		}
	}
}

func TestGOMEMLIMITStatesALimitToo(t *testing.T) {
	const none, gib = math.MaxInt64, 1 << 30
	for _, c := range []struct{ group, heap, wantMiB int64 }{
		{gib, gib / 10 * 8, 1024},
		{none, 400 << 20, 500},
		{gib, none, 1024},
		{gib, 2 * gib, 1024},
		{none, none, 1 << 43},
	} {
		if got := statedMiB(c.group, c.heap); got != c.wantMiB {
			t.Errorf("%+v: %d MiB", c, got)
		}
	}
}
