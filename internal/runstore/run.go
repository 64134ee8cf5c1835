package runstore

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/journal"
	"github.com/codemode/codemode/internal/names"
)

// maxName bounds a run's id, a session's name and a tag.
const maxName = 200

// Owner returns the name under which an identity's records are stored. The callers that a daemon does not
// authenticate, on a listener or on standard input, share theirs with the command and the library, which have no identity.
func Owner(identity string) string {
	if identity == "anonymous" || identity == "stdio" {
		return ""
	}
	return identity
}

// RunKey names an identity's run.
func RunKey(identity, id string) Key { return Key{KindRun, Owner(identity), id} }

// SessionKey names an identity's session.
func SessionKey(identity, name string) Key { return Key{KindSession, Owner(identity), name} }

// CheckName returns an INVALID_REQUEST unless a text may be a run's id or a session's name.
func CheckName(what, name string) error {
	if name == "" || len(name) > maxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fault.Invalid("%s must be 1 to %d bytes of text without control characters, not %q", what, maxName, names.Shorten(name))
	}
	return nil
}

// Excerpt returns the beginning of any text, in a form that every store can hold.
func Excerpt(text string) string {
	valid := strings.ToValidUTF8(names.Cut(text, maxName), "\uFFFD")
	return strings.ReplaceAll(valid, "\x00", "\uFFFD")
}

// SessionTag is the tag of a session's runs.
func SessionTag(session string) string { return "session:" + Excerpt(session) }

// ToolTag is the tag of the runs that called a tool, by its name or as PROVIDER.NAME.
func ToolTag(tool string) string { return "tool:" + Excerpt(tool) }

// ErrorTag is the tag of the runs that failed in that way.
func ErrorTag(kind codemode.Kind) string { return "error:" + Excerpt(string(kind)) }

// An Ending is a run's data.
type Ending struct {
	// Result is how it last ended or paused.
	Result *codemode.Result `json:"result,omitempty"`
	// V1Decisions are those that were stored in version 1 of the format. [Run.Journal] makes entries of them.
	V1Decisions []journal.Decision `json:"decisions,omitempty"`
}

// A Run is a run's record, with its data decoded.
type Run struct {
	Record
	Ending
}

// UnknownRun returns the fault for a run that is not kept.
func UnknownRun(id string) *codemode.Fault {
	return fault.New(codemode.FaultUnknownRun, "there is no run %q: it was not kept, has expired, or belongs to another identity", names.Shorten(id))
}

// InProgress returns the fault for a run that another has.
func InProgress(id string) *codemode.Fault {
	return fault.New(codemode.FaultRunInProgress, "run %q is in progress elsewhere; if that process has died, the run is free within 15 s", id)
}

// GetRun reads a run without its journal. If there is none, the error is an UNKNOWN_RUN.
func GetRun(ctx context.Context, store Store, key Key) (*Run, error) {
	if CheckName("", key.Name) != nil {
		return nil, UnknownRun(key.Name)
	}
	record, err := store.Get(ctx, key)
	if errors.Is(err, ErrNotFound) {
		return nil, UnknownRun(key.Name)
	}
	if err != nil {
		return nil, err
	}
	run := &Run{Record: record}
	if err := decodeData(&run.Record, &run.Ending); err != nil {
		return nil, err
	}
	if run.State != StateRunning && run.Result == nil {
		return nil, Damaged("the record of run %q cannot be read: its result is missing", run.Name)
	}
	return run, nil
}

// readChunks returns the content of a record's chunks. It returns ErrConflict if the record has gained chunks since it
// was read, or is gone, unless only the chunks that it had then are asked for.
func readChunks(ctx context.Context, store Store, record *Record, prefix bool) ([][]byte, error) {
	chunks, err := store.Chunks(ctx, record.Seq)
	if err != nil {
		return nil, err
	}
	if prefix {
		chunks = chunks[:min(len(chunks), record.Chunks)]
	}
	if len(chunks) != record.Chunks {
		now, err := store.Get(ctx, record.Key)
		switch {
		case errors.Is(err, ErrNotFound), err == nil && (now.Seq != record.Seq || now.Version != record.Version):
			return nil, ErrConflict
		case err != nil:
			return nil, err
		}
		return nil, Damaged("the journal of %s %q is damaged: it has %d parts, and should have %d", record.Kind, record.Name, len(chunks), record.Chunks)
	}
	for i, chunk := range chunks {
		chunks[i], err = unseal(record.Name, i, chunk)
		if err != nil {
			return nil, Damaged("part %d of the journal of %s %q cannot be read: %v", i+1, record.Kind, record.Name, err)
		}
	}
	return chunks, nil
}

// Journal reads and checks the run's whole journal, and returns it with its fold. It returns ErrConflict if the journal
// has changed since the run was read.
func (r *Run) Journal(ctx context.Context, store Store) ([]journal.Entry, *journal.Run, error) {
	return r.readJournal(ctx, store, false)
}

// Entries is Journal without the fold.
func (r *Run) Entries(ctx context.Context, store Store) ([]journal.Entry, error) {
	return r.readEntries(ctx, store, false)
}

func (r *Run) readEntries(ctx context.Context, store Store, prefix bool) ([]journal.Entry, error) {
	chunks, err := readChunks(ctx, store, &r.Record, prefix)
	if err != nil {
		return nil, err
	}
	var entries []journal.Entry
	for i, content := range chunks {
		entries, err = DecodeEntries(entries, content)
		if err != nil {
			return nil, Damaged("part %d of the journal of run %q cannot be read: %v", i+1, r.Name, err)
		}
	}
	return withV1Decisions(entries, r.V1Decisions), nil
}

func (r *Run) readJournal(ctx context.Context, store Store, prefix bool) ([]journal.Entry, *journal.Run, error) {
	entries, err := r.readEntries(ctx, store, prefix)
	if err != nil {
		return nil, nil, err
	}
	folded, err := journal.Fold(entries)
	if err != nil {
		return nil, nil, Damaged("the journal of run %q is damaged: %v", r.Name, err)
	}
	return entries, folded, nil
}

// withV1Decisions adds decisions to a journal, before any that was made later. Those name their calls by place.
func withV1Decisions(entries []journal.Entry, decisions []journal.Decision) []journal.Entry {
	if len(decisions) == 0 {
		return entries
	}
	idOf := map[int]int{}
	end := len(entries)
	for i, entry := range entries {
		if entry.Kind == journal.KindDecision {
			end = i
			break
		}
		if entry.Kind == journal.KindCall && entry.Name != "" {
			idOf[entry.Place] = entry.ID
		}
	}
	var events []journal.Entry
	for _, decision := range decisions {
		events = append(events, decision.Entry(idOf[decision.Index]))
	}
	return slices.Insert(entries, end, events...)
}

// IsFinished reports whether the run has ended for good.
func (r *Run) IsFinished() bool { return r.State == StateOK || r.State == StateFailed }

// End sets how the run has ended or paused, and returns the change that stores that.
func (r *Run) End(result codemode.Result) Change {
	result.Execution = "" // an isolate does not outlive its process
	r.Result = &result
	r.Summary.Awaiting = len(result.Pending)
	r.Summary.ErrorKind, r.Summary.Message = "", ""
	change := Change{Record: &r.Record, Data: r.EncodeEnding()}
	switch {
	case result.Error == nil:
		r.State, r.Pin = StateOK, 0
	case result.Error.Kind == codemode.KindPaused:
		r.State, r.Pin = StatePaused, Pinned
	default:
		r.State, r.Pin = StateFailed, 0
		r.Summary.ErrorKind, r.Summary.Message = result.Error.Kind, Excerpt(result.Error.Message)
		change.Tags = []string{ErrorTag(result.Error.Kind)}
	}
	return change
}

// EncodeEnding returns the run's Ending as its data.
func (r *Run) EncodeEnding() []byte { return encodeData(r.Name, r.Ending) }

// Abandon returns the change that ends a paused or interrupted run, so that it can never go on.
func (r *Run) Abandon(reason string) Change {
	result := codemode.Result{Logs: []codemode.Log{}, RunID: r.Name}
	if r.Result != nil {
		result.Stats = r.Result.Stats
	}
	result.Error = &codemode.Error{Kind: codemode.KindAbandoned, Name: "Error", Message: "The run was not finished, and cannot go on: " + reason + "."}
	return r.End(result)
}
