package fetch

import "strings"

const httpSpace = " \t\r\n"

// A mimeType follows the MIME Sniffing Standard, which forgives much that package mime refuses. The zero value is
// what does not parse.
type mimeType struct {
	essence    string
	parameters [][2]string
}

func parseMIME(text string) (mime mimeType) {
	essence, rest, _ := strings.Cut(strings.Trim(text, httpSpace), ";")
	essence = strings.TrimRight(essence, httpSpace)
	if kind, subtype, _ := strings.Cut(essence, "/"); !isToken(kind) || !isToken(subtype) {
		return mime
	}
	mime.essence = strings.ToLower(essence)
	seen := map[string]bool{}
	for {
		rest = strings.TrimLeft(rest, httpSpace)
		end := strings.IndexAny(rest, ";=")
		if end < 0 {
			return mime
		}
		name, hasValue, value := rest[:end], rest[end] == '=', ""
		rest = rest[end+1:]
		if !hasValue {
			continue
		}
		if strings.HasPrefix(rest, `"`) {
			value, rest = cutQuoted(rest)
			_, rest, _ = strings.Cut(rest, ";")
		} else {
			value, rest, _ = strings.Cut(rest, ";")
			value = strings.TrimRight(value, httpSpace)
			if value == "" {
				continue
			}
		}
		if lower := strings.ToLower(name); isToken(name) && isQuotable(value) && !seen[lower] {
			seen[lower] = true
			mime.parameters = append(mime.parameters, [2]string{lower, value})
		}
	}
}

// cutQuoted reads the quoted string that text starts with, which need not be closed.
func cutQuoted(text string) (value, rest string) {
	var read []byte
	for i := 1; i < len(text); i++ {
		if text[i] == '"' {
			return string(read), text[i+1:]
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		read = append(read, text[i])
	}
	return string(read), ""
}

// extractMIME reads a Content-Type that may have been sent several times: the last valid one counts, and keeps the
// charset of those like it before it.
func extractMIME(header string) (mime mimeType) {
	charset := ""
	for header != "" {
		rest := header
		for rest != "" && rest[0] != ',' {
			if rest[0] == '"' {
				_, rest = cutQuoted(rest)
			} else {
				rest = rest[1:]
			}
		}
		next := parseMIME(header[:len(header)-len(rest)])
		header = strings.TrimPrefix(rest, ",")
		if next.essence == "" || next.essence == "*/*" {
			continue
		}
		if next.essence != mime.essence {
			charset = next.parameter("charset")
		} else if charset != "" && next.parameter("charset") == "" {
			next.parameters = append(next.parameters, [2]string{"charset", charset})
		}
		mime = next
	}
	return mime
}

func (m mimeType) parameter(name string) string {
	for _, parameter := range m.parameters {
		if parameter[0] == name {
			return parameter[1]
		}
	}
	return ""
}

func (m mimeType) String() string {
	text := []byte(m.essence)
	for _, parameter := range m.parameters {
		value := parameter[1]
		if !isToken(value) {
			value = `"` + strings.ReplaceAll(strings.ReplaceAll(value, `\`, `\\`), `"`, `\"`) + `"`
		}
		text = append(text, ";"+parameter[0]+"="+value...)
	}
	return string(text)
}

func isToken(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(c rune) bool {
		return c <= ' ' || c >= 0x7f || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, c)
	})
}

func isQuotable(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c < ' ' && c != '\t' || c == 0x7f || c > 0xff })
}
