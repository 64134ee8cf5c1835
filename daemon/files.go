package daemon

import (
	"context"
	"maps"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/files"
)

// files returns those of a run. Only the caller that started the daemon may name a path, since it could read that itself.
func (r *run) files(given map[string]codemode.GivenFile) (codemode.Files, error) {
	for name, file := range given {
		if file.Path != "" && !r.isLocal() {
			return codemode.Files{}, fault.Invalid(`the file %.40q has a "path", which only a caller on standard input may give: send its "data"`, name)
		}
	}
	granted := r.daemon.config.Files
	if len(given) > 0 {
		granted.Given = maps.Clone(given)
		maps.Copy(granted.Given, r.daemon.config.Files.Given)
	}
	return granted, nil
}

func (r *run) isLocal() bool { return r.caller.identity == "stdio" }

// shown gives a remote caller ids in place of paths.
func (r *run) shown(saved []codemode.File) []codemode.File {
	if r.isLocal() {
		return saved
	}
	saved = slices.Clone(saved)
	for i, file := range saved {
		saved[i].Path, saved[i].ID = "", files.IDOf(file.Path)
	}
	return saved
}

func (r *run) readFile(ctx context.Context, params *daemonproto.ReadFile) error {
	var part files.Part
	path, err := files.PathOf(ctx, r.daemon.config.Files.Dir, params.ID)
	if err == nil {
		part, err = files.Read(codemode.GivenFile{Path: path}, params.Offset)
	}
	if err != nil {
		return fault.Invalid("the file %.200q cannot be read: %v", params.ID, err)
	}
	r.response = daemonproto.FilePart{Bytes: part.Bytes, Data: part.Data}
	return nil
}
