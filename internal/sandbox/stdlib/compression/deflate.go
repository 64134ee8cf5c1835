package compression

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/codemode/codemode/internal/sandbox/engine"
	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

const (
	maxBlock  = 256 << 10
	maxWindow = 32 << 10 // how far back DEFLATE can refer
)

// A deflater serves all the streams of a run, because a flate.Writer takes a megabyte. What sets one stream apart
// (its latest bytes, its length and its checksum) is kept by the guest.
type deflater struct {
	writer *flate.Writer
	out    bytes.Buffer
}

// Idle is always true: a deflater carries nothing from one block to the next.
func (*deflater) Idle() bool { return true }

// sum takes a format, the checksum so far or undefined, and a block. It returns the checksum with that block.
func sum(call *stdlib.Call) (engine.Value, error) {
	format, badFormat := formatOf(call)
	data, tooLong := piece(call, 2, maxBlock)
	if err := errors.Join(badFormat, tooLong); err != nil {
		return engine.Value{}, err
	}
	soFar := uint32(call.Int(1))
	switch {
	case format == formatGzip:
		soFar = crc32.Update(soFar, crc32.IEEETable, data)
	case format == formatZlib && call.Arg(1).Kind == engine.Undefined:
		soFar = updateAdler(1, data)
	case format == formatZlib:
		soFar = updateAdler(soFar, data)
	}
	return engine.NumberOf(soFar), nil
}

// updateAdler continues an Adler-32, which hash/adler32 cannot. The sums of one block do not overflow.
func updateAdler(soFar uint32, data []byte) uint32 {
	const modulus = 65521
	low, high := uint64(soFar&0xffff), uint64(soFar>>16)
	for _, b := range data {
		low += uint64(b)
		high += low
	}
	return uint32(high%modulus<<16 | low%modulus)
}

// block takes a format, the bytes just before a block, the block, the count of all bytes before it, the checksum with
// it, and whether it is the last. It returns the next part of the compressed stream.
func block(call *stdlib.Call) (engine.Value, error) {
	format, badFormat := formatOf(call)
	window, longWindow := piece(call, 1, maxWindow)
	data, longBlock := piece(call, 2, maxBlock)
	if err := errors.Join(badFormat, longWindow, longBlock); err != nil {
		return engine.Value{}, err
	}
	before, checksum, last := call.Int(3), uint32(call.Int(4)), call.Bool(5)
	body, err := stdlib.State[deflater](call.Run).compress(window, data, last)
	if err != nil {
		return engine.Value{}, err
	}

	var out []byte
	if before == 0 {
		out = header(format)
	}
	out = append(out, body...)
	switch {
	case last && format == formatGzip:
		out = binary.LittleEndian.AppendUint32(out, checksum)
		out = binary.LittleEndian.AppendUint32(out, uint32(before+len(data)))
	case last && format == formatZlib:
		out = binary.BigEndian.AppendUint32(out, checksum)
	}
	return engine.BytesOf(out), nil
}

// header is what zlib writes on Unix at its default level.
func header(format string) []byte {
	switch format {
	case formatGzip:
		return []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3}
	case formatZlib:
		return []byte{0x78, 0x9c}
	}
	return nil
}

// compress returns DEFLATE blocks that end on a byte boundary and may refer to the window. They are valid until the
// next call.
func (d *deflater) compress(window, data []byte, last bool) (body []byte, err error) {
	if d.writer != nil {
		d.writer.Reset(&d.out)
	} else {
		d.writer, err = flate.NewWriter(&d.out, flate.DefaultCompression)
		if err != nil {
			return nil, err
		}
	}
	if len(window) > 0 {
		// Reset takes no dictionary, so the window is compressed again and that output is dropped.
		if err := write(d.writer, window, d.writer.Flush); err != nil {
			return nil, err
		}
	}
	d.out.Reset()
	end := d.writer.Flush
	if last {
		end = d.writer.Close
	}
	err = write(d.writer, data, end)
	return d.out.Bytes(), err
}

func write(to io.Writer, data []byte, end func() error) error {
	if _, err := to.Write(data); err != nil {
		return err
	}
	return end()
}
