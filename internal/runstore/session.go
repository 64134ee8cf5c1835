package runstore

import (
	"context"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
)

// A session has no lease of its own. It names the run that has it, and that run's lease stands for both. Whatever
// takes a session from a run that has not finished abandons that run in the same Put, which fences its owner.

// SessionRuns returns the ids of the runs that made a session's state, in order.
func SessionRuns(ctx context.Context, store Store, session *Record) ([]string, error) {
	chunks, err := readChunks(ctx, store, session, false)
	if err != nil {
		return nil, err
	}
	ids := make([]string, len(chunks))
	for i, id := range chunks {
		ids[i] = string(id)
	}
	return ids, nil
}

// EncodeSessionRun returns a run's id as the next chunk of a session.
func EncodeSessionRun(session *Record, id string) []byte {
	return seal(session.Name, session.Chunks, append([]byte{formatVersion}, id...))
}

// CurrentRun returns the run that has a session, if that run has not finished. Otherwise it returns nil.
func CurrentRun(ctx context.Context, store Store, session *Record) (*Run, error) {
	if session.Summary.Current == "" {
		return nil, nil
	}
	run, err := GetRun(ctx, store, Key{KindRun, session.Identity, session.Summary.Current})
	switch {
	case fault.Is(err, codemode.FaultUnknownRun):
		return nil, nil
	case err != nil:
		return nil, err
	case run.IsFinished(), run.Summary.Session != session.Name: // its id may have expired and been used again
		return nil, nil
	}
	return run, nil
}
