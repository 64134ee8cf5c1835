package inspector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runstore"
)

const (
	// pageSize is how many runs the list shows at once.
	pageSize = 50

	// maxDecisionBytes bounds the body of a decision.
	maxDecisionBytes = 256 << 10
)

// answer serves a function's value as JSON, and its error as a fault.
func answer(serve func(*http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxDecisionBytes)
		value, err := serve(r)
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			fault, isFault := errors.AsType[*codemode.Fault](err)
			if !isFault {
				fault = runstore.Unavailable("%v", err)
			}
			w.WriteHeader(statusOf(fault))
			value = map[string]any{"fault": fault}
		}
		_ = json.NewEncoder(w).Encode(value) // the browser may be gone
	})
}

func statusOf(fault *codemode.Fault) int {
	switch fault.Code {
	case codemode.FaultInvalidRequest:
		return http.StatusBadRequest
	case codemode.FaultUnknownRun:
		return http.StatusNotFound
	case codemode.FaultRunInProgress:
		return http.StatusConflict
	}
	return http.StatusServiceUnavailable
}

// A listView is one page of the list.
type listView struct {
	Store    string    `json:"store"`
	InMemory bool      `json:"inMemory"`
	Runs     []Summary `json:"runs"`

	// Older, if not zero, is the parameter `before` of the next page.
	Older int64 `json:"older,omitempty"`

	// MorePaused says that the paused runs may not all fit at the head of the list.
	MorePaused bool `json:"morePaused,omitempty"`
}

func (s *Server) listRuns(r *http.Request) (any, error) {
	if err := s.checkStore(); err != nil {
		return nil, err
	}
	params := r.URL.Query()
	query := runstore.Query{
		Outcome: params.Get("outcome"), Session: params.Get("session"), Tool: params.Get("tool"),
		InPart: true, AwaitingFirst: true, Limit: pageSize,
	}
	if params.Has("before") {
		before, err := wholeNumber(params, "before")
		if err != nil {
			return nil, err
		}
		query.Before = before
	}
	runs, err := runstore.ListRuns(r.Context(), s.config.Store, query)
	if err != nil {
		return nil, err
	}

	view := listView{Store: s.config.StoreName, InMemory: runstore.IsMemory(s.config.Store), Runs: Summarize(runs)}
	movedUp := 0
	for query.Outcome == "" && movedUp < len(runs) && runs[movedUp].Outcome == string(runstore.StatePaused) {
		movedUp++
	}
	view.MorePaused = movedUp >= pageSize
	if len(runs)-movedUp >= pageSize {
		view.Older = runs[len(runs)-1].Seq
	}
	return view, nil
}

func (s *Server) checkStore() error {
	if s.config.CheckStore == nil {
		return nil
	}
	return s.config.CheckStore()
}

func wholeNumber(params url.Values, name string) (int64, error) {
	number, err := strconv.ParseInt(params.Get(name), 10, 64)
	if err != nil || number < 0 {
		return 0, fault.Invalid("%s must be a whole number", name)
	}
	return number, nil
}

// find returns the run that the parameters `run` and `identity` name. A link from a model has no identity.
func (s *Server) find(ctx context.Context, params url.Values) (*runstore.RunInfo, error) {
	query := runstore.Query{ID: params.Get("run"), Limit: 2}
	if runstore.CheckName("", query.ID) != nil {
		return nil, runstore.UnknownRun(query.ID)
	}
	if params.Has("identity") {
		query.Identity = new(params.Get("identity"))
	}
	runs, err := runstore.ListRuns(ctx, s.config.Store, query)
	switch {
	case err != nil:
		return nil, err
	case len(runs) == 0:
		return nil, runstore.UnknownRun(query.ID)
	case len(runs) > 1:
		return nil, fault.Invalid("several identities have a run %q: choose it in the list", query.ID)
	}
	return &runs[0], nil
}

// versionOf changes whenever what is shown of a run does.
func versionOf(info *runstore.RunInfo) string {
	return fmt.Sprint(info.Seq, "-", info.Updated.UnixMilli(), "-", info.Size, "-", info.Delivered, "-", info.Outcome)
}

// A runCache holds the run that was read last, so that going through its calls does not read its journal each time.
type runCache struct {
	mu      sync.Mutex // also held while a journal is read, which bounds the memory for that
	version string
	detail  *runstore.RunDetail
	run     *Run
}

func (c *runCache) read(ctx context.Context, store runstore.Store, info *runstore.RunInfo) (*Run, *runstore.RunDetail, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.version != versionOf(info) {
		detail, err := runstore.Inspect(ctx, store, info.Identity, info.ID)
		if err != nil {
			return nil, nil, err
		}
		c.version, c.detail, c.run = versionOf(&detail.RunInfo), detail, NewRun(detail)
	}
	return c.run, c.detail, nil
}

// showRun answers null if the page has the run's version already.
func (s *Server) showRun(r *http.Request) (any, error) {
	params := r.URL.Query()
	info, err := s.find(r.Context(), params)
	if err != nil || params.Get("version") == versionOf(info) {
		return nil, err
	}
	run, detail, err := s.latest.read(r.Context(), s.config.Store, info)
	if err != nil {
		return nil, err
	}
	return newRunView(run, detail), nil
}

// showCall answers with the call at `position` among the run's calls and fetches.
func (s *Server) showCall(r *http.Request) (any, error) {
	params := r.URL.Query()
	position, err := wholeNumber(params, "position")
	if err != nil {
		return nil, err
	}
	info, err := s.find(r.Context(), params)
	if err != nil {
		return nil, err
	}
	run, _, err := s.latest.read(r.Context(), s.config.Store, info)
	if err != nil {
		return nil, err
	}
	if position >= int64(len(run.Calls)) {
		return nil, fault.Invalid("run %q has %d calls", run.RunID, len(run.Calls))
	}
	return newCallView(&run.Calls[position], params.Has("whole")), nil
}

// A decisionRequest approves or denies some pending calls of the run that the parameters name.
type decisionRequest struct {
	// Seq is that of the run which the person saw. Its id may have expired since, and been used again.
	Seq     int64  `json:"seq"`
	Indexes []int  `json:"indexes"`
	Approve *bool  `json:"approve"`
	Reason  string `json:"reason"`

	// Reasons are those of single calls, by index.
	Reasons map[int]string `json:"reasons"`

	// Plan is the id of a plan, which is decided in place of Indexes. Except has the steps, or the indexes, that are denied.
	Plan   string `json:"plan"`
	Except []int  `json:"except"`
}

func (s *Server) decide(r *http.Request) (any, error) {
	var request decisionRequest
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return nil, fault.Invalid("the decision cannot be read: %v", err)
	}
	if request.Approve == nil || len(request.Indexes) == 0 && request.Plan == "" {
		return nil, fault.Invalid("a decision needs indexes and approve")
	}
	if err := s.checkStore(); err != nil {
		return nil, err
	}
	info, err := s.find(r.Context(), r.URL.Query())
	if err != nil {
		return nil, err
	}
	if info.Seq != request.Seq {
		return nil, fault.Invalid("run %q is not the one that was shown: that has expired, and its id was used again", info.ID)
	}
	decisions := make([]codemode.Decision, len(request.Indexes))
	for i, index := range request.Indexes {
		decisions[i] = codemode.Decision{Index: index, Approve: *request.Approve && !slices.Contains(request.Except, index), Reason: cmp.Or(request.Reasons[index], request.Reason)}
	}
	if request.Plan != "" {
		decisions = []codemode.Decision{{Plan: request.Plan, Approve: *request.Approve, Except: request.Except, Reason: request.Reason}}
	}
	return struct{}{}, runstore.Decide(r.Context(), s.config.Store, info.Identity, info.ID, s.config.User, decisions...)
}
