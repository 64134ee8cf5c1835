package deploy

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/codemode/codemode/internal/testbed"
)

type object = map[string]any

// load returns the documents of a file in deploy/.
func load(t *testing.T, name string) (documents []object) {
	t.Helper()
	file, err := os.Open(filepath.Join(testbed.Root(t), "deploy", name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for decoder := yaml.NewDecoder(file); ; {
		var document object
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents
		} else if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		documents = append(documents, document)
	}
}

func ofKind(t *testing.T, name, kind string) object {
	t.Helper()
	for _, document := range load(t, name) {
		if document["kind"] == kind {
			return document
		}
	}
	t.Fatalf("%s has no %s", name, kind)
	return nil
}

// at follows a path such as containers.0.name. It is nil if there is nothing there.
func at(value any, path string) any {
	for step := range strings.SplitSeq(path, ".") {
		list, _ := value.([]any)
		fields, _ := value.(object)
		if i, err := strconv.Atoi(step); err == nil && i < len(list) {
			value = list[i]
		} else {
			value = fields[step]
		}
	}
	return value
}

// asJSON sorts keys.
func asJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// pin compares what is at each path with JSON.
func pin(t *testing.T, value any, fields map[string]string) {
	t.Helper()
	for path, want := range fields {
		if got := asJSON(at(value, path)); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}
