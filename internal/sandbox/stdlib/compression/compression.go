// Package compression stands behind CompressionStream and DecompressionStream. Each call takes one piece and gives
// one piece, so however much a stream holds, the guest's meter and clocks see it pass.
package compression

import (
	"errors"
	"fmt"

	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// The formats, as the Compression standard names them.
const (
	formatGzip = "gzip"
	formatZlib = "deflate"
	formatRaw  = "deflate-raw"
)

func init() {
	stdlib.Register("deflate.sum", sum)
	stdlib.Register("deflate.block", block)
	stdlib.Register("inflate.open", open)
	stdlib.Register("inflate.feed", feed)
	stdlib.Register("inflate.read", read)
	stdlib.Register("inflate.close", release)
}

// formatOf returns the format that a call's first argument names.
func formatOf(call *stdlib.Call) (string, error) {
	for _, format := range [...]string{formatGzip, formatZlib, formatRaw} {
		if string(call.Bytes(0)) == format {
			return format, nil
		}
	}
	return "", errors.New("the compression format is unknown")
}

// piece returns an argument's bytes, unless they are too many.
func piece(call *stdlib.Call, i, limit int) ([]byte, error) {
	if data := call.Bytes(i); len(data) <= limit {
		return data, nil
	}
	return nil, fmt.Errorf("a piece is over the limit of %d bytes", limit)
}
