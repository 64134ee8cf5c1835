package workerproto

import (
	"bytes"
	"reflect"
	"testing"
)

func messages() []Message {
	return []Message{&Setup{}, &Hello{}, &Ready{}, &Run{}, &Invoke{}, &Call{}, &Head{}, &Failure{}}
}

// FuzzFrames reads any bytes as frames, and each body as every message. Nothing may be buffered past the limit, and
// whatever decodes must survive another trip.
func FuzzFrames(f *testing.F) {
	for _, message := range []Message{
		&Hello{Engine: "v8", Missing: []MissingLayer{{"seccomp", "no"}}},
		&Run{Memory: 1 << 33, ReportIdle: true, Code: "1", Modules: []Source{{"a", "b"}, {"c", ""}}},
		&Failure{Kind: "throw", Name: "Error", Message: "é", Line: 3},
	} {
		var stream bytes.Buffer
		_ = NewWriter(&stream).Send(TypeRun, 7, Encode(message))
		f.Add(stream.Bytes())
		again := reflect.New(reflect.TypeOf(message).Elem()).Interface().(Message)
		if err := Decode(Encode(message), again); err != nil || !reflect.DeepEqual(again, message) {
			f.Errorf("%+v came back as %+v, %v", message, again, err)
		}
	}
	f.Add([]byte{1, 0, 0, 0, 0, 255, 255, 255, 255})
	f.Add([]byte{1, 0, 0, 0, 0, 10, 0, 0, 0, 255, 255, 255, 255, 255, 255, 255, 255, 255, 1})
	f.Fuzz(func(t *testing.T, stream []byte) {
		const limit = 256
		reader := NewReader(bytes.NewReader(stream), func(Type) int64 { return limit })
		for {
			frame, err := reader.Read()
			if cap(frame.Body) > limit {
				t.Fatalf("a body of %d bytes", cap(frame.Body))
			}
			if err != nil {
				return
			}
			for i, message := range messages() {
				if again := messages()[i]; Decode(frame.Body, message) == nil && (Decode(Encode(message), again) != nil || !reflect.DeepEqual(again, message)) {
					t.Fatalf("%+v came back as %+v", message, again)
				}
			}
		}
	})
}
