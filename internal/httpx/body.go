package httpx

import (
	"bufio"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/codemode/codemode/internal/capacity"
	"github.com/codemode/codemode/internal/dispatch"
)

const maxCodings = 5

// ErrTooLong says that a body is over the limit of [ReadBody].
var ErrTooLong = errors.New("the body is too long")

// ReadBody reads a response's body and undoes its content codings. The limit holds for what arrives and for what
// comes out of each coding, so it bounds the work as well as the result. If ctx is that of a call, a large body waits for
// room in the memory budget.
func ReadBody(ctx context.Context, response *http.Response, limit int64) ([]byte, error) {
	if response.ContentLength > limit {
		return nil, ErrTooLong
	}
	codings := strings.FieldsFunc(strings.ToLower(strings.Join(response.Header["Content-Encoding"], ",")), func(c rune) bool {
		return c == ',' || c == ' ' || c == '\t'
	})
	if len(codings) > maxCodings {
		return nil, fmt.Errorf("it has more than %d content codings", maxCodings)
	}
	body := &bounded{response.Body, limit}
	for _, coding := range slices.Backward(codings) {
		decoded, err := decode(coding, bufio.NewReader(body))
		if err != nil {
			return nil, err
		}
		body = &bounded{decoded, limit}
	}
	if response.ContentLength >= capacity.SmallTransfer && len(codings) == 0 {
		return readWhole(ctx, body, int(response.ContentLength))
	}
	start, err := io.ReadAll(io.LimitReader(body, capacity.SmallTransfer))
	if err != nil || len(start) < capacity.SmallTransfer {
		return start, err
	}

	// The room is asked for all at once. Bodies that each held a part could wait for each other for ever.
	if err := dispatch.Reserve(ctx, int(limit)); err != nil {
		return nil, err
	}
	return io.ReadAll(io.MultiReader(bytes.NewReader(start), body))
}

// readWhole reads nothing until there is room, since hundreds of bodies may wait for that.
func readWhole(ctx context.Context, body io.Reader, size int) ([]byte, error) {
	if err := dispatch.Reserve(ctx, size); err != nil {
		return nil, err
	}
	whole := make([]byte, size)
	_, err := io.ReadFull(body, whole)
	return whole, err
}

func decode(coding string, coded *bufio.Reader) (io.Reader, error) {
	start, err := coded.Peek(1)
	if errors.Is(err, io.EOF) {
		return coded, nil // servers label empty bodies too
	} else if err != nil {
		return nil, err
	}
	switch coding {
	case "gzip", "x-gzip":
		return gzip.NewReader(coded)
	case "deflate":
		if start[0]&0x0f != 8 { // some servers leave zlib's wrapper out
			return flate.NewReader(coded), nil
		}
		return zlib.NewReader(coded)
	case "br", "zstd", "compress", "x-compress":
		return nil, fmt.Errorf("it is compressed with %s, and only gzip and deflate were asked for", coding)
	}
	return coded, nil // "identity", or a mistake such as "utf-8"
}

// A bounded reader fails where an io.LimitedReader would end quietly.
type bounded struct {
	from io.Reader
	room int64
}

func (b *bounded) Read(into []byte) (int, error) {
	if int64(len(into)) > b.room {
		into = into[:max(b.room, 0)+1]
	}
	n, err := b.from.Read(into)
	b.room -= int64(n)
	if b.room < 0 {
		return 0, ErrTooLong
	}
	return n, err
}
