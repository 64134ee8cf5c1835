package journal

import "cmp"

// The kinds of entries that package durable adds to a stored journal. A pool neither writes them nor is given them.
const (
	// KindIntent says that the call or fetch with that ID, which may write, is about to be sent. Until a KindReply,
	// KindPending or KindUnsent with the same ID follows, its outcome is unknown.
	KindIntent Kind = 32

	// KindUnsent withdraws the intent with that ID: the run ended before the call was sent.
	KindUnsent Kind = 33

	// KindEarlierWrite is a write made by a run that this one mends. It has a digest of the call in Tool, how a log
	// names the call in Name, and the reply's Status, Outcome, Head and Body.
	KindEarlierWrite Kind = 34

	// KindEarlierClock has in Body the encoded entries from which a mended run takes its seed and its clock readings.
	KindEarlierClock Kind = 35
)

// IsPools reports whether a pool writes entries of this kind.
func (k Kind) IsPools() bool { return k < KindIntent }

// IsCall reports whether entries of this kind are calls of tools or fetches.
func (k Kind) IsCall() bool { return k == KindCall || k == KindFetch }

// ToolName returns the own name of a call's tool, or the guest's spelling if that is not known.
func (e *Entry) ToolName() string { return cmp.Or(e.Name, e.Tool) }

// A CallHistory is what a stored journal says of one call or fetch.
type CallHistory struct {
	// Reply is nil if it has none.
	Call, Reply *Entry

	// Wrote says that it may write and was sent, or may have been.
	Wrote bool

	// Paused says that it had to await a decision.
	Paused bool

	// Shown are the arguments that the decision was about, and with which an approved call is sent.
	Shown []byte
}

// Calls returns the calls and fetches of a stored journal, in the order made. They point into entries.
func Calls(entries []Entry) []CallHistory {
	var calls []CallHistory
	byID := map[int]int{}
	for i := range entries {
		entry := &entries[i]
		if entry.Kind.IsCall() {
			byID[entry.ID] = len(calls)
			calls = append(calls, CallHistory{Call: entry})
		}
		index, isOfCall := byID[entry.ID]
		if !isOfCall {
			continue
		}
		call := &calls[index]
		switch entry.Kind {
		case KindIntent:
			call.Wrote = true
		case KindUnsent:
			call.Wrote = false
		case KindPending:
			call.Wrote, call.Paused, call.Shown = false, true, entry.Body
		case KindReply:
			call.Reply = entry
		}
	}
	return calls
}
