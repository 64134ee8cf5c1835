package codemode

import (
	"encoding/json"
	"errors"
	"reflect"

	"github.com/codemode/codemode/internal/jsonx"
)

// Bytes is binary data that the guest sees as a Uint8Array. Use it in a tool's types in place of []byte, which
// encoding/json makes a string of Base64. Its JSON is {"__codemode_binary_v1__": "Uint8Array", "data": "<base64>"}.
type Bytes []byte

type taggedBytes struct {
	Type string  `json:"__codemode_binary_v1__"`
	Data *[]byte `json:"data"`
}

var bytesSchema = map[reflect.Type]string{
	reflect.TypeFor[Bytes](): `{"type":"object","required":["` + jsonx.BinaryTag + `","data"],"properties":{"` +
		jsonx.BinaryTag + `":{"type":"string"},"data":{"type":"string","contentEncoding":"base64"}}}`,
}

// MarshalJSON writes the tagged form. Nil is an empty array of bytes.
func (b Bytes) MarshalJSON() ([]byte, error) {
	data := []byte(b)
	if data == nil {
		data = []byte{}
	}
	return json.Marshal(taggedBytes{"Uint8Array", &data})
}

// UnmarshalJSON reads the tagged form of a Uint8Array, an ArrayBuffer or any other view.
func (b *Bytes) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	var tagged taggedBytes
	if json.Unmarshal(data, &tagged) != nil || tagged.Type == "" || tagged.Data == nil {
		return errors.New("expected bytes, such as a Uint8Array")
	}
	*b = *tagged.Data
	return nil
}
