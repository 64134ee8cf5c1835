package toolkit

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/files"
	"github.com/codemode/codemode/internal/jsonx"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/toolkit/excerpt"
)

const filesDescription = `await codemode.save("name.csv", textOrBytes, { append }) gives the user a file of any size. await codemode.load(name) returns a Uint8Array: a file that was saved, or given%s.
`

func (k *Toolkit) describeFiles() string {
	if k.config.Files.IsZero() {
		return ""
	}
	given := strings.Join(slices.Sorted(maps.Keys(k.config.Files.Given)), ", ")
	if given != "" {
		given = " (" + excerpt.Text(given, listRoom) + ")"
	}
	return fmt.Sprintf(filesDescription, given)
}

// keepWhole saves a value that does not fit the output, so that the next program need not fetch it again. It reports whether it could.
func (a *attempt) keepWhole(ctx context.Context, result *codemode.Result) (codemode.File, bool) {
	local, isLocal := a.executor.(*durable.Executor)
	if !isLocal || a.sent.Files.Dir == "" {
		return codemode.File{}, false
	}
	path := files.NewPath(ctx, &a.sent, false)
	if run, err := runstore.GetRun(ctx, local.Store(), runstore.RunKey(codemode.Identity(ctx), result.RunID)); err == nil {
		path = cmp.Or(run.Summary.Folder, path)
	}
	name := fmt.Sprintf("result-%.4x.json", sha256.Sum256(result.Value))
	file, err := files.Open(ctx, &a.sent, path).Save(name, result.Value)
	return file, err == nil
}

func adviseOnKept(file codemode.File) string {
	return fmt.Sprintf("The whole result is kept: JSON.parse(new TextDecoder().decode(await codemode.load(%q))).", file.Name)
}

// listFiles returns nil if there are none.
func (a *attempt) listFiles(saved []codemode.File) json.RawMessage {
	if len(saved) == 0 {
		return nil
	}
	saved = slices.Clone(saved)
	for i := range saved {
		if a.hidesPaths {
			saved[i].Path = ""
		}
		saved[i].ID = ""
	}
	return jsonx.Marshal(saved)
}
