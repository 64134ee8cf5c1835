package durable

import (
	"fmt"
	"slices"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/alike"
	"github.com/codemode/codemode/internal/journal"
)

// earlierWrites are the writes that a mended run has inherited. It is nil for a run that has none. The recorder's mu
// guards it.
type earlierWrites struct {
	all      []journal.Entry
	matched  []bool
	matches  int
	byDigest map[string][]int // the indexes of those that have not been matched
	byTool   map[string]*toolsWrites
	byDrawn  map[string]int // the first that has a time or an id which the program made up
}

// toolsWrites are the earlier writes of one tool.
type toolsWrites struct {
	*alike.Set
	indexes []int
}

func newEarlierWrites(writes []journal.Entry) *earlierWrites {
	if len(writes) == 0 {
		return nil
	}
	w := &earlierWrites{
		all: writes, matched: make([]bool, len(writes)),
		byDigest: map[string][]int{}, byTool: map[string]*toolsWrites{}, byDrawn: map[string]int{},
	}
	likenesses := map[string][]*alike.Write{}
	for i := range writes {
		w.byDigest[writes[i].Tool] = append(w.byDigest[writes[i].Tool], i)
		like := likenessOf(&writes[i])
		if like == nil {
			continue
		}
		if w.byTool[like.Tool] == nil {
			w.byTool[like.Tool] = &toolsWrites{}
		}
		w.byTool[like.Tool].indexes = append(w.byTool[like.Tool].indexes, i)
		likenesses[like.Tool] = append(likenesses[like.Tool], like)
		for _, token := range drawnIn(like) {
			if _, isKnown := w.byDrawn[token]; !isKnown {
				w.byDrawn[token] = i
			}
		}
	}
	for tool, all := range likenesses {
		w.byTool[tool].Set = alike.NewSet(all)
	}
	return w
}

func drawnIn(write *alike.Write) (all []string) {
	for _, tokens := range write.Drawn {
		all = append(all, tokens...)
	}
	return all
}

// match uses up the first earlier write that is the same as a call, and returns its reply, or nil.
func (w *earlierWrites) match(call *journal.Call) *journal.Entry {
	if w == nil {
		return nil
	}
	digest := callDigest(call)
	same := w.byDigest[digest]
	if len(same) == 0 {
		return nil
	}
	w.byDigest[digest], w.matched[same[0]] = same[1:], true
	w.matches++
	write := w.all[same[0]]
	reply := &journal.Entry{Kind: journal.KindReply, Status: write.Status, Outcome: write.Outcome, Head: write.Head, Body: write.Body}
	if reply.Outcome == codemode.OutcomeOK {
		reply.Outcome = codemode.OutcomeReused
	}
	return reply
}

// matchAll returns the match of each call of a run's earlier attempts, even of those that have their replies: the nth call gets
// the nth match.
func (w *earlierWrites) matchAll(calls []*journal.Call) (matches []*journal.Entry) {
	for i := 0; w != nil && i < len(calls); i++ {
		matches = append(matches, w.match(calls[i]))
	}
	return matches
}

// lookAlike returns the earlier write that a new one seems to repeat, or nil. One that has been matched is not repeated:
// the program has made that very call, and means to make this one too.
func (w *earlierWrites) lookAlike(made *alike.Write) *journal.Entry {
	ofTool := w.byTool[made.Tool]
	if ofTool == nil {
		return nil
	}
	found := ofTool.Find(made, func(i int) bool { return !w.matched[ofTool.indexes[i]] })
	if found < 0 {
		return nil
	}
	return &w.all[ofTool.indexes[found]]
}

// ownerOfDrawn returns the earlier write whose time or random id a new one has been lent in its place, or nil.
func (w *earlierWrites) ownerOfDrawn(made *alike.Write) *journal.Entry {
	for _, token := range drawnIn(made) {
		if i, isOld := w.byDrawn[token]; isOld && !w.matched[i] {
			return &w.all[i]
		}
	}
	return nil
}

func (w *earlierWrites) hasUnmatched(tool string) bool {
	ofTool := w.byTool[tool]
	return ofTool != nil && slices.ContainsFunc(ofTool.indexes, func(i int) bool { return !w.matched[i] })
}

// unmatched returns the warning that names the completed writes which found no match, or "".
func (w *earlierWrites) unmatched(mended string) string {
	if w == nil {
		return ""
	}
	var left []string
	for i, write := range w.all {
		if !w.matched[i] && write.Outcome == codemode.OutcomeOK {
			left = append(left, write.Name)
		}
	}
	if len(left) == 0 {
		return ""
	}
	const shown = 20
	count := len(left)
	if count > shown {
		left = append(slices.Clip(left[:shown]), fmt.Sprintf("and %d more", count-shown))
	}
	return fmt.Sprintf("This run made no call that matches %d of the writes completed by run %s. They were not undone: %s.", count, mended, strings.Join(left, ", "))
}
