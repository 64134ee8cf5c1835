package runstore

import (
	"context"
	"strconv"
	"strings"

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
	var ids []string
	for _, chunk := range chunks {
		count, isRewind := strings.CutPrefix(string(chunk), rewindMark)
		if !isRewind {
			ids = append(ids, string(chunk))
			continue
		}
		kept, err := strconv.Atoi(count)
		if err != nil || kept < 0 || kept > len(ids) {
			return nil, Damaged("the list of the runs of session %q is damaged", session.Name)
		}
		ids = ids[:kept]
	}
	return ids, nil
}

// rewindMark begins a chunk that undoes all but so many of a session's runs. No id has a control character.
const rewindMark = "\x00"

// EncodeSessionRun returns the chunks that add a run to a session.
func EncodeSessionRun(session *Record, run *Record) (chunks [][]byte) {
	texts := []string{run.Name}
	if kept := run.Summary.Rewind; kept != nil {
		texts = []string{rewindMark + strconv.Itoa(*kept), run.Name}
	}
	for i, text := range texts {
		chunks = append(chunks, seal(session.Name, session.Chunks+i, append([]byte{formatVersion}, text...)))
	}
	return chunks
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
