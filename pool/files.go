package pool

import (
	"cmp"
	"context"
	"slices"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/dispatch"
	"github.com/codemode/codemode/internal/files"
	"github.com/codemode/codemode/internal/runner"
	"github.com/codemode/codemode/internal/toolset"
)

// The calls behind codemode.save and codemode.load have a pipeline of their own, since they are no tools: no stage, policy or
// approval sees them, and sending one again does no harm.

// openFiles gives a run its folder, if it may come to use one.
func (r *run) openFiles(spec *runner.Spec) {
	request := &spec.Request
	hasPrelude := slices.ContainsFunc(r.program.Preludes, func(prelude [2]string) bool { return prelude[0] == files.Provider })
	if !hasPrelude && (!r.session || request.Files.IsZero()) {
		return
	}
	r.folder = files.Open(r.ctx, request, cmp.Or(spec.Folder, files.NewPath(r.ctx, request, false)))
	r.folder.IsRehearsal = spec.Rehearsal != nil
}

func (r *run) isOfFiles(made *call) bool { return r.folder != nil && made.Provider == files.Provider }

func (r *run) admitOfFiles(made *call) {
	c := &r.calls
	if c.ofFiles == nil {
		c.ofFiles = &dispatch.Pipeline{Tools: &toolset.Set{Dispatch: r.folder.Call}, Limits: r.limits}
	}
	made.Tool = made.Spelt
	made.ticket = c.ofFiles.Admit(codemode.Call{Provider: made.Provider, Tool: made.Spelt, Args: made.args, ReadOnly: made.Spelt == files.ToolLoad})
	if recorder, call := r.recorder, made.ticket.Call; recorder != nil {
		made.ticket.BeforeSend = func(ctx context.Context, _ bool) error {
			return r.failOn(ctx, recorder.BeforeSend(ctx, !r.folder.Replaces(&call)))
		}
	}
}

// withFiles adds what the run has saved to its result.
func (r *run) withFiles(result codemode.Result) codemode.Result {
	if r.folder != nil && r.folder.Path != "" {
		result.Files = files.List(r.folder.Path)
	}
	return result
}
