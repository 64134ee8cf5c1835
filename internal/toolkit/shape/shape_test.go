package shape_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/toolkit/shape"
)

func TestShapes(t *testing.T) {
	text, err := os.ReadFile("testdata/shapes.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		replies, want, isCase := strings.Cut(strings.TrimSpace(line), " => ")
		if !isCase {
			continue
		}
		replies, argument, _ := strings.Cut(replies, " for ")
		var got *shape.Shape
		for reply := range strings.SplitSeq(replies, " ; ") {
			got = shape.Merge(got, shape.Of([]byte(reply), []json.RawMessage{[]byte(argument)}))
		}
		if got.String() != want || !json.Valid(got.Schema()) {
			t.Errorf("%s\ngot  %s\nwant %s", replies, got, want)
		}
	}
}

func TestAShapeIsBounded(t *testing.T) {
	reply := "1"
	for range 4 {
		var members []string
		for _, key := range strings.Fields("id name type value count total status owner title body") {
			members = append(members, fmt.Sprintf("%q:%s", key, reply))
		}
		reply = "{" + strings.Join(members, ",") + "}"
	}
	for _, size := range []int{20, 200, 2000} {
		got := shape.Of([]byte(reply), nil).Fit(size).String()
		if len(got) > size || size > 20 && !strings.Contains(got, "id: ") {
			t.Errorf("in %d bytes: %s", size, got)
		}
	}
	if got := shape.Of([]byte(`{"a":`), nil); got != nil {
		t.Errorf("a reply that is not JSON has the shape %s", got)
	}
}

// notes is a store.
type notes struct {
	byIdentity map[string]map[string]string
	err        error
}

func (n *notes) Load(ctx context.Context) (map[string]string, error) {
	return n.byIdentity[codemode.Identity(ctx)], nil
}

func (n *notes) Save(ctx context.Context, changed map[string]string) error {
	if n.err == nil {
		maps.Copy(n.byIdentity[codemode.Identity(ctx)], changed)
	}
	return n.err
}

func TestShapesLastForTheirIdentityAlone(t *testing.T) {
	store := &notes{byIdentity: map[string]map[string]string{"a": {}}, err: errors.New("the disk is full")}
	ctx := codemode.WithIdentity(t.Context(), "a")
	known := shape.NewMemory(store).For(ctx)
	seen := shape.Of([]byte(`{"token":"hunter2"}`), nil)
	if !known.Learn("p.t", seen) || known.Learn("p.t", seen) {
		t.Error("only the first of two equal shapes is news")
	}
	known.Save(ctx)
	store.err = nil
	known.Save(ctx)

	later := shape.NewMemory(store)
	if got := later.For(ctx).Get("p.t").String(); got != "{ token: string }" || strings.Contains(fmt.Sprint(store.byIdentity), "hunter2") {
		t.Errorf("got %s from %v", got, store.byIdentity)
	}
	if got := later.For(t.Context()).Get("p.t"); got != nil {
		t.Errorf("another identity sees %s", got)
	}
}

// The fixture was written by the first build that stored shapes. It must never be changed.
func TestStoredShapesCanBeRead(t *testing.T) {
	var stored map[string]string
	text, err := os.ReadFile("testdata/notes-v1.json")
	if err != nil || json.Unmarshal(text, &stored) != nil {
		t.Fatal("the fixture cannot be read: ", err)
	}
	known := shape.NewMemory(&notes{byIdentity: map[string]map[string]string{"": stored}}).For(t.Context())
	const want = `{ rows: (number | bigint | boolean | Uint8Array | null)[]; text?: string /* JSON of object */; [key: string]: undefined }`
	if got := known.Get("p.t").String(); got != want || known.Get("p.damaged") != nil || known.Get("p.later") != nil {
		t.Errorf("got %s", got)
	}
}
