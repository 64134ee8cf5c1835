package compression

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

var formats = []string{formatGzip, formatZlib, formatRaw}

type guest struct{ *stdlib.Run }

func newGuest(t *testing.T) guest {
	g := guest{&stdlib.Run{}}
	t.Cleanup(g.End)
	return g
}

func (g guest) call(serve stdlib.Func, args ...engine.Value) (engine.Value, error) {
	return (&stdlib.Call{Run: g.Run, Args: args}).Serve(serve)
}

func (g guest) must(t *testing.T, serve stdlib.Func, args ...engine.Value) engine.Value {
	t.Helper()
	result, err := g.call(serve, args...)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// inflate feeds data in pieces of one size, and then its end.
func (g guest) inflate(t *testing.T, format string, data []byte, size int) (out []byte, err error) {
	id := g.must(t, open, engine.StringOf(format))
	for {
		got, err := g.call(read, id)
		switch {
		case err != nil || got.Number == 1:
			return out, err
		case len(got.Data) > maxOutput:
			t.Fatalf("a piece of output has %d bytes", len(got.Data))
		case got.Kind == engine.Bytes:
			out = append(out, got.Data...)
		case len(data) == 0:
			g.must(t, feed, id)
		default:
			n := min(size, len(data))
			g.must(t, feed, id, engine.BytesOf(data[:n]))
			data = data[n:]
		}
	}
}

// sample repeats one random stretch, so it only shrinks much if blocks refer to those before them.
func sample(length int) []byte {
	stretch := make([]byte, 10_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(stretch)
	return bytes.Repeat(stretch, length/len(stretch)+1)[:length]
}

func packed(t *testing.T, format string, data []byte) []byte {
	var out bytes.Buffer
	var writer io.WriteCloser
	switch format {
	case formatGzip:
		writer = gzip.NewWriter(&out)
	case formatZlib:
		writer = zlib.NewWriter(&out)
	default:
		writer, _ = flate.NewWriter(&out, flate.BestSpeed)
	}
	if err := write(writer, data, writer.Close); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestBlocksMakeOneStream(t *testing.T) {
	data := sample(600_000)
	for _, format := range formats {
		for _, size := range []int{40_000, maxBlock} {
			g, name := newGuest(t), engine.StringOf(format)
			var out []byte
			var checksum engine.Value
			before := 0
			for _, next := range append(slices.Collect(slices.Chunk(data, size)), nil) {
				checksum = g.must(t, sum, name, checksum, engine.BytesOf(next))
				window := engine.BytesOf(data[max(before-maxWindow, 0):before])
				out = append(out, g.must(t, block, name, window, engine.BytesOf(next), engine.NumberOf(before), checksum, engine.BooleanOf(next == nil)).Data...)
				before += len(next)
			}
			reader, err := newReader(format, bytes.NewReader(out))
			if err != nil {
				t.Fatal(err)
			}
			if back, err := io.ReadAll(reader); err != nil || !bytes.Equal(back, data) || len(out) > 20_000 {
				t.Errorf("%s in blocks of %d: %d bytes give %d back, and %v", format, size, len(out), len(back), err)
			}
		}
	}
}

func TestInflatesPiecesOfAnySize(t *testing.T) {
	data := sample(300_000)
	for _, format := range formats {
		for _, size := range []int{7, 1000, maxInput} {
			if back, err := newGuest(t).inflate(t, format, packed(t, format, data), size); err != nil || !bytes.Equal(back, data) {
				t.Errorf("%s in pieces of %d: %d bytes, and %v", format, size, len(back), err)
			}
		}
	}
}

func TestEveryWrongEndFails(t *testing.T) {
	g := newGuest(t)
	for _, format := range formats {
		whole := packed(t, format, []byte("hello hello hello"))
		for n := range whole {
			if _, err := g.inflate(t, format, whole[:n], maxInput); !errors.Is(err, errTruncated) {
				t.Errorf("%s cut to %d bytes: %v", format, n, err)
			}
		}
		if _, err := g.inflate(t, format, slices.Concat(whole, whole), maxInput); !errors.Is(err, errTrailing) {
			t.Errorf("%s twice: %v", format, err)
		}
	}
	if live := stdlib.State[inflaters](g.Run).live; len(live) > 0 {
		t.Errorf("%d streams outlive their errors", len(live))
	}
}

func TestRefusesOversizedInput(t *testing.T) {
	g, name := newGuest(t), engine.StringOf(formatGzip)
	id := g.must(t, open, name)
	over := func(limit int) engine.Value { return engine.BytesOf(make([]byte, limit+1)) }
	for what, c := range map[string]struct {
		serve stdlib.Func
		args  []engine.Value
	}{
		"a block to sum":    {sum, []engine.Value{name, {}, over(maxBlock)}},
		"a window":          {block, []engine.Value{name, over(maxWindow)}},
		"a block":           {block, []engine.Value{name, {}, over(maxBlock)}},
		"a piece":           {feed, []engine.Value{id, over(maxInput)}},
		"an unknown format": {open, []engine.Value{engine.StringOf("zip")}},
		"an unknown stream": {read, []engine.Value{engine.NumberOf(99)}},
	} {
		if _, err := g.call(c.serve, c.args...); err == nil {
			t.Errorf("%s is accepted", what)
		}
	}
}

func TestTheRunsEndStopsEveryStream(t *testing.T) {
	g, bomb := newGuest(t), packed(t, formatGzip, make([]byte, 1<<20))
	for i := range minStreams {
		id := g.must(t, open, engine.StringOf(formatGzip))
		if i%4 > 0 {
			g.must(t, feed, id, engine.BytesOf(bomb[:[]int{0, 5, 30, len(bomb)}[i%4]]))
			g.must(t, read, id)
		}
	}
	if _, err := g.call(open, engine.StringOf(formatGzip)); err == nil {
		t.Error("a stream past the limit is accepted")
	}
	var streams []*inflater
	for _, stream := range stdlib.State[inflaters](g.Run).live {
		streams = append(streams, stream)
	}
	g.End()
	for _, stream := range streams {
		if stream.outcome == nil {
			t.Error("a stream's goroutine outlives the run")
		}
	}
}
