package bench

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"time"
)

const (
	stampBytes = 24
	noiseBytes = 8 << 20 // wider than the window of any block compressor
	scramble   = 0x9e3779b97f4a7c15
)

// bodies makes and checks incompressible bodies. Each is a stretch of fixed noise, chosen by its
// number. The first three words say which it is:
//
//	number ^ mask*scramble | mask = tag ^ noise | time sent ^ noise | noise ...
type bodies struct {
	size  int
	tag   uint64 // tells this run's messages from any others
	noise []byte
}

func newBodies(size int, tag uint64) *bodies {
	b := &bodies{size: size, tag: tag, noise: make([]byte, noiseBytes+size)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(b.noise) // never fails
	return b
}

var word = binary.LittleEndian

func (b *bodies) stretch(number uint64) []byte {
	return b.noise[number*uint64(b.size)%noiseBytes:][:b.size]
}

func (b *bodies) append(out []byte, number uint64, sent time.Duration) []byte {
	noise := b.stretch(number)
	mask := b.tag ^ word.Uint64(noise[8:])
	out = word.AppendUint64(out, number^mask*scramble)
	out = word.AppendUint64(out, mask)
	out = word.AppendUint64(out, uint64(sent)^word.Uint64(noise[16:]))
	return append(out, noise[stampBytes:]...)
}

// parse reports whether body is one of this run's, whole.
func (b *bodies) parse(body []byte) (number uint64, sent time.Duration, ok bool) {
	if len(body) != b.size {
		return 0, 0, false
	}
	mask := word.Uint64(body[8:])
	number = word.Uint64(body) ^ mask*scramble
	noise := b.stretch(number)
	sent = time.Duration(word.Uint64(body[16:]) ^ word.Uint64(noise[16:]))
	return number, sent, mask == b.tag^word.Uint64(noise[8:]) && bytes.Equal(body[stampBytes:], noise[stampBytes:])
}
