package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/url"
	"strconv"
	"strings"
)

type line struct {
	ID    int    `json:"id"`
	Host  string `json:"host"`
	Shop  string `json:"shop"`
	Item  string `json:"item"`
	Note  string `json:"note"`
	Total int    `json:"total"`
}

// reference computes workload.js's answer with Go's standard library, and none of the code behind the guest's. It
// returns nil for input that is not the generator's, which the gate then refuses.
func reference(input []byte) []byte {
	var orders []order
	if json.Unmarshal(input, &orders) != nil || len(orders) == 0 {
		return nil
	}
	var lines []line
	heard, sum := 0, 0
	for _, o := range orders {
		address, err := url.Parse(o.Href)
		if err != nil {
			return nil
		}
		shop, item, _ := strings.Cut(strings.TrimPrefix(address.Path, "/"), "/items/")
		query := address.Query()
		count, _ := strconv.Atoi(query.Get("count"))
		lines = append(lines, line{o.ID, address.Hostname(), shop, item, query.Get("note"), o.Cents * count})
		if sum <= 100000 {
			heard++
		}
		sum += o.Cents * count
	}
	answer, _ := json.Marshal(map[string]any{
		"lines":   lines,
		"heard":   heard,
		"receipt": throughMultipart("first", lines[0].Note, "sum", strconv.Itoa(sum)),
		"caught":  fmt.Sprintf("RangeError: no order %d", len(orders)),
	})
	return answer
}

// throughMultipart writes names and values as a form, and reads them back. Errors show as missing fields.
func throughMultipart(pairs ...string) map[string]string {
	var body bytes.Buffer
	writer := multipart.NewWriter(&body)
	for i := 0; i < len(pairs); i += 2 {
		_ = writer.WriteField(pairs[i], pairs[i+1])
	}
	_ = writer.Close()
	fields := map[string]string{}
	reader := multipart.NewReader(&body, writer.Boundary())
	for part, err := reader.NextPart(); err == nil; part, err = reader.NextPart() {
		value, _ := io.ReadAll(part)
		fields[part.FormName()] = string(value)
	}
	return fields
}
