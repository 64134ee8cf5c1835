package runstore

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/workerproto"
)

// formatVersion is the first byte of each chunk and of each record's data. A build reads every version up to its own.
// Raise it with any change that an older build would misread.
//
// In version 1 the content follows, and then a CRC-32 of the record's name, the chunk's number and all before it. So a
// chunk that is changed, moved or swapped is noticed. The content of a run's chunk is entries. An entry is its kind,
// the fields that are not zero, and a zero byte. A field is its number and a varint, which for text is the length of
// the bytes that follow.
//
// Version 2 has the same layout. Its decisions are entries of the journal, where version 1 has them in a run's data.
const formatVersion = 2

// dataNumber stands for a record's data where a chunk has its number.
const dataNumber = -1

// chunkTarget is the size at which a chunk ends, after the entry that reaches it.
const chunkTarget = 4 << 20

// The numbers of an entry's fields. Those from fieldProvider on are text.
const (
	fieldAt = 1 + iota
	fieldID
	fieldPlace
	fieldLine
	fieldStatus
)

const (
	fieldProvider = 32 + iota
	fieldTool
	fieldName
	fieldOutcome
	fieldHead
	fieldBody
	fieldProgram
)

var errCutShort = errors.New("an entry is cut short")

func checksum(name string, number int, content []byte) uint32 {
	place := binary.AppendVarint([]byte(name), int64(number))
	return crc32.Update(crc32.ChecksumIEEE(place), crc32.IEEETable, content)
}

// seal completes a chunk that begins with the version.
func seal(name string, number int, chunk []byte) []byte {
	return binary.BigEndian.AppendUint32(chunk, checksum(name, number, chunk))
}

// unseal checks a chunk, and returns its content.
func unseal(name string, number int, chunk []byte) ([]byte, error) {
	end := len(chunk) - crc32.Size
	switch {
	case end < 1 || binary.BigEndian.Uint32(chunk[end:]) != checksum(name, number, chunk[:end]):
		return nil, errors.New("its checksum is wrong")
	case chunk[0] > formatVersion:
		return nil, fmt.Errorf("a newer release wrote it, in format %d, and this one reads up to %d", chunk[0], formatVersion)
	}
	return chunk[1:end], nil
}

// encodeData returns a value as the data of the record with that name.
func encodeData(name string, value any) []byte {
	return seal(name, dataNumber, append([]byte{formatVersion}, jsonx.Marshal(value)...))
}

// decodeData reads a record's data, if it has any.
func decodeData(record *Record, value any) error {
	if record.DataSize == 0 && len(record.Data) == 0 {
		return nil
	}
	content, err := unseal(record.Name, dataNumber, record.Data)
	if err == nil {
		err = json.Unmarshal(content, value)
	}
	if err != nil {
		return Damaged("the record of %s %q cannot be read: %v", record.Kind, record.Name, err)
	}
	return nil
}

// EncodeChunks returns entries as the next chunks of a run.
func EncodeChunks(run *Record, entries []journal.Entry) [][]byte {
	var chunks [][]byte
	for len(entries) > 0 {
		count, room := 0, int64(0)
		for count < len(entries) && room < chunkTarget {
			room += int64(len(entries[count].Body)) + 48
			count++
		}
		chunk := append(make([]byte, 0, room+8), formatVersion)
		chunk = AppendEntries(chunk, entries[:count])
		chunks = append(chunks, seal(run.Name, run.Chunks+len(chunks), chunk))
		entries = entries[count:]
	}
	return chunks
}

// AppendEntries appends the stored form of entries.
func AppendEntries(out []byte, entries []journal.Entry) []byte {
	for i := range entries {
		e := &entries[i]
		out = append(out, byte(e.Kind))
		out = appendNumber(out, fieldAt, int64(e.At))
		out = appendNumber(out, fieldID, int64(e.ID))
		out = appendNumber(out, fieldPlace, int64(e.Place))
		out = appendNumber(out, fieldLine, int64(e.Line))
		out = appendNumber(out, fieldStatus, int64(e.Status))
		out = appendText(out, fieldProvider, e.Provider)
		out = appendText(out, fieldTool, e.Tool)
		out = appendText(out, fieldName, e.Name)
		out = appendText(out, fieldOutcome, e.Outcome)
		out = appendText(out, fieldHead, e.Head)
		out = appendText(out, fieldBody, e.Body)
		if e.Program != nil {
			out = appendText(out, fieldProgram, jsonx.Marshal(e.Program))
		}
		out = append(out, 0)
	}
	return out
}

func appendNumber(out []byte, field byte, n int64) []byte {
	if n == 0 {
		return out
	}
	return binary.AppendVarint(append(out, field), n)
}

func appendText[Text ~string | ~[]byte](out []byte, field byte, text Text) []byte {
	return append(appendNumber(out, field, int64(len(text))), text...)
}

// DecodeEntries reads what AppendEntries wrote, and appends it to entries. Their bodies share content's memory.
func DecodeEntries(entries []journal.Entry, content []byte) ([]journal.Entry, error) {
	for len(content) > 0 {
		entry := journal.Entry{Kind: journal.Kind(content[0])}
		rest, err := decodeFields(&entry, content[1:])
		if err != nil {
			return nil, err
		}
		entries, content = append(entries, entry), rest
	}
	return entries, nil
}

// decodeFields reads one entry's fields, and returns what follows them.
func decodeFields(e *journal.Entry, content []byte) ([]byte, error) {
	for len(content) > 0 {
		field := content[0]
		if field == 0 {
			return content[1:], nil
		}
		n, width := binary.Varint(content[1:])
		if width <= 0 {
			return nil, errCutShort
		}
		content = content[1+width:]
		var text []byte
		if field >= fieldProvider {
			if n < 0 || n > int64(len(content)) {
				return nil, errCutShort
			}
			text, content = content[:n:n], content[n:]
		}
		if err := setField(e, field, n, text); err != nil {
			return nil, err
		}
	}
	return nil, errCutShort
}

func setField(e *journal.Entry, field byte, n int64, text []byte) error {
	switch field {
	case fieldAt:
		e.At = time.Duration(n)
	case fieldID:
		e.ID = int(n)
	case fieldPlace:
		e.Place = int(n)
	case fieldLine:
		e.Line = int(n)
	case fieldStatus:
		e.Status = workerproto.Status(n)
	case fieldProvider:
		e.Provider = string(text)
	case fieldTool:
		e.Tool = string(text)
	case fieldName:
		e.Name = string(text)
	case fieldOutcome:
		e.Outcome = codemode.Outcome(text)
	case fieldHead:
		e.Head = string(text)
	case fieldBody:
		e.Body = text
	case fieldProgram:
		return json.Unmarshal(text, &e.Program)
	default:
		return fmt.Errorf("an entry has the unknown field %d", field)
	}
	return nil
}
