package fetch

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/codemode/codemode/internal/sandbox/stdlib"
)

// longestInline is the most bytes of a field that the index carries itself.
const longestInline = 1024

// A part is one entry of a multipart form.
type part struct {
	name, filename, mime string
	named, isFile        bool
	isBase64             bool
}

// indexParts returns a JSON array with an item for each part: [name, text] for a short field, and otherwise
// [name, start, end, isBase64], followed for a file by its name and its type. So the content stays where it is, in
// the guest's metered memory. Package mime/multipart gives no offsets, and reads a backslash in a name as an escape,
// which browsers do not write.
func indexParts(run *stdlib.Run, body []byte, boundary string) ([]byte, error) {
	if boundary == "" {
		return nil, errors.New("its Content-Type has no boundary")
	}
	if len(boundary) > 256 {
		return nil, errors.New("its boundary is over the limit of 256 bytes")
	}
	delimiter := []byte("\r\n--" + boundary)
	at, last := len(delimiter)-2, false
	if rest, starts := bytes.CutPrefix(body, delimiter[2:]); starts && endsDelimiter(rest) {
		last = rest[0] == '-'
	} else {
		_, at, last = nextDelimiter(body, 0, delimiter)
	}
	if at < 0 {
		return nil, errors.New("its boundary is not in it")
	}
	index := []byte{'['}
	for !last {
		if run.Stopped() {
			return nil, errors.New("the run was stopped")
		}
		end, next, isLast := nextDelimiter(body, at, delimiter)
		if next < 0 {
			return nil, errors.New("it ends before its last boundary")
		}
		// A part with no content may share the line break after its headers with the delimiter.
		head, _, found := bytes.Cut(body[at:end+2], []byte("\r\n\r\n"))
		if !found {
			return nil, errors.New("a part's headers do not end")
		}
		p, err := parsePart(head)
		if err != nil {
			return nil, err
		}
		index = p.appendTo(index, body, min(at+len(head)+4, end), end)
		if int64(len(index)) > 2*run.Payload {
			return nil, errors.New("its entries are over twice the payload limit")
		}
		at, last = next, isLast
	}
	return append(bytes.TrimSuffix(index, []byte{','}), ']'), nil
}

// nextDelimiter returns where the next one starts and ends, or -1, and whether it closes the form.
func nextDelimiter(body []byte, from int, delimiter []byte) (start, end int, last bool) {
	for {
		found := bytes.Index(body[from:], delimiter)
		if found < 0 {
			return -1, -1, false
		}
		from += found + len(delimiter)
		if endsDelimiter(body[from:]) {
			return from - len(delimiter), from, body[from] == '-'
		}
	}
}

// endsDelimiter tells a delimiter from a line of content that only starts like one.
func endsDelimiter(rest []byte) bool {
	rest, last := bytes.CutPrefix(rest, []byte("--"))
	rest = bytes.TrimLeft(rest, " \t")
	return bytes.HasPrefix(rest, []byte("\r\n")) || last && (len(rest) == 0 || rest[0] == '\n')
}

// parsePart reads the rest of a delimiter's line, and the headers after it.
func parsePart(head []byte) (p part, err error) {
	if len(head) > longestHeader {
		return p, errLongHeader
	}
	p.mime = "text/plain"
	for line := range strings.SplitSeq(strings.TrimLeft(string(head), httpSpace), "\r\n") {
		name, value, found := strings.Cut(line, ":")
		name, value = strings.Trim(name, httpSpace), strings.Trim(value, httpSpace)
		if !found || !isToken(name) {
			return p, errors.New("a part has a header that is not valid")
		}
		switch strings.ToLower(name) {
		case "content-disposition":
			p.readDisposition(value)
		case "content-type":
			p.mime = value
		case "content-transfer-encoding":
			p.isBase64 = strings.EqualFold(value, "base64")
		}
	}
	if !p.named {
		return p, errors.New("a part has no Content-Disposition of form-data with a name")
	}
	return p, nil
}

func (p *part) readDisposition(header string) {
	kind, rest, _ := strings.Cut(header, ";")
	if !strings.EqualFold(strings.TrimSpace(kind), "form-data") {
		return
	}
	extended := false
	for rest != "" {
		var name, value string
		name, rest, _ = strings.Cut(rest, "=")
		if quoted, isQuoted := strings.CutPrefix(strings.TrimLeft(rest, httpSpace), `"`); isQuoted {
			value, rest = cutName(quoted)
		} else {
			value, rest, _ = strings.Cut(rest, ";")
			value = strings.TrimRight(value, httpSpace)
		}
		switch strings.ToLower(strings.Trim(name[strings.LastIndexByte(name, ';')+1:], httpSpace)) {
		case "name":
			p.name, p.named = value, true
		case "filename":
			p.isFile = true
			if !extended {
				p.filename = value
			}
		case "filename*":
			if pieces := strings.SplitN(value, "'", 3); len(pieces) == 3 && strings.EqualFold(pieces[0], "utf-8") {
				if decoded, err := url.PathUnescape(pieces[2]); err == nil {
					p.filename, p.isFile, extended = decoded, true, true
				}
			}
		}
	}
}

// cutName reads a name up to its closing quote. Browsers escape three characters with a percent sign. Other senders
// put a backslash before a quote, which is believed unless that quote ends the parameter.
func cutName(text string) (name, rest string) {
	var read []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch three := text[i:min(i+3, len(text))]; {
		case c == '"':
			return string(read), text[i+1:]
		case len(three) == 3 && three[:2] == `\"` && three[2] != ';':
			c, i = '"', i+1
		case three == "%22":
			c, i = '"', i+2
		case strings.EqualFold(three, "%0A"):
			c, i = '\n', i+2
		case strings.EqualFold(three, "%0D"):
			c, i = '\r', i+2
		}
		read = append(read, c)
	}
	return string(read), ""
}

func (p *part) appendTo(index, body []byte, start, end int) []byte {
	index = append(appendString(append(index, '['), p.name), ',')
	if content := body[start:end]; !p.isFile && !p.isBase64 && len(content) <= longestInline && utf8.Valid(content) {
		return append(appendString(index, string(content)), "],"...)
	}
	index = fmt.Appendf(index, "%d,%d,%t", start, end, p.isBase64)
	if p.isFile {
		index = appendString(append(appendString(append(index, ','), p.filename), ','), p.mime)
	}
	return append(index, "],"...)
}

// appendString appends a JSON string. Package encoding/json would cost a worker's first form more than the form does.
func appendString(to []byte, text string) []byte {
	to = append(to, '"')
	for _, c := range text {
		if c < ' ' || c == '"' || c == '\\' {
			to = append(to, '\\', 'u', '0', '0', "0123456789abcdef"[c>>4], "0123456789abcdef"[c&15])
		} else {
			to = utf8.AppendRune(to, c)
		}
	}
	return append(to, '"')
}
