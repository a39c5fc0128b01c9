package wire

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"testing/iotest"
)

func TestPipelinedLayersInAnyPieces(t *testing.T) {
	stream := AppendSASLFrame(HeaderSASL[:], SASLInit{Mechanism: "ANONYMOUS"})
	stream = append(stream, HeaderAMQP[:]...)
	stream = AppendHeartBeat(stream)
	stream = append(stream, unhex("00000010 03 00 0102 deadbeef 00531745")...) // with an extended header
	want := []Frame{{FrameSASL, 0, SASLInit{Mechanism: "ANONYMOUS"}.Append(nil)}, {Body: []byte{}}, {FrameAMQP, 258, End{}.Append(nil)}}
	random := rand.New(rand.NewPCG(1, 1))
	for range 20 {
		transfer := Transfer{Payload: bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(1<<random.IntN(18)))}
		stream = AppendFrame(stream, 7, transfer)
		want = append(want, Frame{FrameAMQP, 7, transfer.Append(nil)})
	}

	for _, pieces := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
		r := NewReader(pieces(bytes.NewReader(stream)), 1<<18)
		headers := []ProtocolHeader{HeaderSASL, HeaderAMQP}
		for i, frame := range want {
			if i < len(headers) {
				if h, err := r.ProtocolHeader(); h != headers[i] || err != nil {
					t.Fatalf("header %d is %v, %v", i, h, err)
				}
			}
			if got, err := r.Next(); err != nil || !reflect.DeepEqual(got, frame) {
				t.Fatalf("frame %d has %d bytes, want %d; %v", i, len(got.Body), len(frame.Body), err)
			}
		}
		if _, err := r.Next(); !errors.Is(err, io.EOF) {
			t.Errorf("the stream ends with %v", err)
		}
	}
}

func TestFramesStayValidWhileTheReaderIsReady(t *testing.T) {
	var stream []byte
	for handle := range uint32(5000) {
		stream = AppendFrame(stream, 0, Detach{Handle: handle})
	}
	r := NewReader(bytes.NewReader(stream), 512)
	batches := 0
	for next := uint32(0); next < 5000; batches++ {
		var batch []Frame
		for len(batch) == 0 || r.Ready() {
			f, err := r.Next()
			if err != nil {
				t.Fatal(err)
			}
			batch = append(batch, f)
		}
		for _, f := range batch {
			var d Detach
			if err := d.Decode(f.Body); err != nil || d.Handle != next {
				t.Fatalf("frame %d is %+v, %v", next, d, err)
			}
			next++
		}
	}
	if batches > 10 {
		t.Errorf("%d bytes took %d reads", len(stream), batches)
	}
}

func TestBadFramesAreRefusedByTheirHeader(t *testing.T) {
	for header, want := range map[string]string{
		"00000007 02 00 0000": "size is 7",
		"00000201 02 00 0000": "size is 513, but max-frame-size is 512",
		"ffffffff 02 00 0000": "size is 4294967295",
		"00000010 01 00 0000": "data offset is byte 4",
		"00000010 05 00 0000": "data offset is byte 20",
		"00000010 02 02 0000": "type is 2",
	} {
		_, err := NewReader(bytes.NewReader(unhex(header)), 512).Next()
		wantError(t, err, FramingError+": a frame's "+want)
	}
}

func TestAClaimedSizeTakesNoMemory(t *testing.T) {
	r := NewReader(bytes.NewReader(append(unhex("fffffff0 02 00 0000"), make([]byte, 5000)...)), math.MaxUint32)
	if _, err := r.Next(); !errors.Is(err, io.ErrUnexpectedEOF) || len(r.buffer) > batchBytes {
		t.Errorf("%v, with a buffer of %d bytes", err, len(r.buffer))
	}
}

func TestReadingGoesOnAfterATimeout(t *testing.T) {
	r := NewReader(iotest.TimeoutReader(iotest.OneByteReader(bytes.NewReader(AppendFrame(nil, 3, End{})))), 512)
	if _, err := r.Next(); !errors.Is(err, iotest.ErrTimeout) {
		t.Fatal(err)
	}
	if f, err := r.Next(); err != nil || f.Channel != 3 {
		t.Fatal(f, err)
	}
}

func TestAMessageIsCutToFitItsFrames(t *testing.T) {
	for size := range 1100 {
		message := make([]byte, size)
		for i := range message {
			message[i] = byte(i)
		}
		var joined []byte
		for more := true; more; {
			unsent := message[len(joined):]
			b, n := AppendTransfer([]byte{9}, 1, &Transfer{DeliveryTag: []byte("t")}, len(unsent), 512)
			f, frameBytes, err := CutFrame(append(b[1:], unsent[:n]...), 512)
			var got Transfer
			if err := errors.Join(err, got.Decode(f.Body)); err != nil {
				t.Fatalf("size %d: %v", size, err)
			}
			more = got.More
			if more && frameBytes != 512 {
				t.Fatalf("size %d: a frame of %d bytes is not the last", size, frameBytes)
			}
			joined = append(joined, got.Payload...)
		}
		if !bytes.Equal(joined, message) {
			t.Fatalf("size %d: got %d bytes", size, len(joined))
		}
	}
}

func TestAnOlderClientIsNamed(t *testing.T) {
	if got := ProtocolHeader(unhex("414d5150 00000901")).String(); got != "AMQP 0-9-1" {
		t.Error(got)
	}
}

// Whatever is decoded can be written, and then decodes to something that is written the same.
func FuzzFrames(f *testing.F) {
	for _, sample := range samples {
		f.Add(AppendFrame(nil, 0, sample))
	}
	decoders := slices.CompactFunc(slices.Clone(samples), func(a, b codec) bool { return reflect.TypeOf(a) == reflect.TypeOf(b) })
	f.Fuzz(func(t *testing.T, stream []byte) {
		r := NewReader(bytes.NewReader(stream), 4096)
		for {
			frame, err := r.Next()
			if err != nil {
				return
			}
			for _, like := range decoders {
				checkRewriting(t, blank(like), frame.Body)
			}
		}
	})
}

func checkRewriting(t *testing.T, c codec, encoded []byte) {
	err := c.Decode(encoded)
	if err != nil {
		wantError(t, err, "amqp:")
		return
	}
	written := c.Append(nil)
	again := blank(c)
	if err := again.Decode(written); err != nil || !bytes.Equal(again.Append(nil), written) {
		t.Fatalf("%T %x is written as %x, and then as %x; %v", c, encoded, written, again.Append(nil), err)
	}
}
