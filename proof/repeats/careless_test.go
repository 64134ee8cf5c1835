package repeats

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

var seed = flag.Uint64("seed", 1, "of the conversations")

// A town is many conversations with one gateway, which may be killed under them.
type town struct {
	*testing.T
	books *books
	flags []string

	mu      sync.Mutex
	gateway *gateway

	calls, stops, resends, kills atomic.Int64
}

// live has some conversations, a number of them at a time. It kills the gateway after every so many have begun, or never.
func live(t *testing.T, conversations, atOnce, killEvery int, flags ...string) {
	w := &town{T: t, books: openBooks(t), flags: append(flags, listen)}
	w.gateway = startGateway(t, w.books, w.flags...)
	var all sync.WaitGroup
	room := make(chan struct{}, atOnce)
	for i := 1; i <= conversations && !t.Failed(); i++ {
		room <- struct{}{}
		all.Go(func() {
			defer func() { <-room }()
			newJob(w, i).converse()
		})
		if killEvery > 0 && i%killEvery == 0 {
			w.restart()
		}
	}
	all.Wait()
	t.Logf("%d conversations, %d calls, %d stopped, %d sent again, %d kills", conversations, w.calls.Load(), w.stops.Load(), w.resends.Load(), w.kills.Load())
}

func (w *town) restart() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gateway.kill()
	w.kills.Add(1)
	w.gateway = startGateway(w, w.books, w.flags...)
}

func (w *town) current() *gateway {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.gateway
}

// A job is some writes that a careless model is to make through a flaky client, with a person who allows some payments.
type job struct {
	*town
	*rand.Rand
	name    string
	tools   []string // by id
	allowed []bool   // what the person says, if asked
	batch   int      // how many writes are made at once

	on   *gateway
	chat *chat

	story      []string
	mayRepeat  int  // how often the model has asked for repeats
	wasCutOff  bool // a write may have been stopped on its way
	approvalMu sync.Mutex
	approved   map[int]bool
	made       map[int]bool // of those, the ones that the program had made, and not only planned
}

func newJob(w *town, number int) *job {
	j := &job{town: w, Rand: rand.New(rand.NewPCG(*seed, uint64(number))), name: fmt.Sprint("job", number), approved: map[int]bool{}, made: map[int]bool{}}
	j.batch = 1 + j.IntN(4)
	for range 2 + j.IntN(6) {
		j.tools = append(j.tools, []string{"add", "add", "mail", "pay", "pay"}[j.IntN(5)])
		j.allowed = append(j.allowed, j.IntN(3) > 0)
	}
	return j
}

// program fails before the write with some id, or never. With allSettled it goes on after a write that is denied or of
// unknown outcome.
func (j *job) program(failsAt int, extra, combinator string) string {
	return fmt.Sprintf(`const tools = %q.split(" "), job = %q;
for (let first = 0; first < tools.length; first += %d) {
  const batch = tools.slice(first, first + %[3]d).map((tool, i) => [tool, first + i]);
  if (batch.some(([, id]) => id === %d)) oops();
  await Promise.%[7]s(batch.map(([tool, id]) => books[tool]({ job, id, ms: 2%[5]s })));
}
return "done"; // %[6]d: in batches of %[3]d, with %[7]s, failing at %[4]d%[5]s`, strings.Join(j.tools, " "), j.name, j.batch, failsAt, extra, len(j.story), combinator)
}

var shownID = regexp.MustCompile(`books\.pay[^{]*\{[^}]*"id":\s*(\d+)`)

// decide is the person.
func (j *job) decide(question *mcp.ElicitParams) *mcp.ElicitResult {
	j.approvalMu.Lock()
	defer j.approvalMu.Unlock()
	answer := &mcp.ElicitResult{Action: "decline"}
	shown := shownID.FindAllStringSubmatch(question.Message, -1)
	for i, match := range shown {
		if id := int(match[1][0] - '0'); j.allowed[id] {
			j.approved[id], answer.Action = true, "accept"
			if id/j.batch == int(shown[0][1][0]-'0')/j.batch {
				j.made[id] = true
			}
			if len(shown) > 1 {
				answer.Content = maps.Collect(maps.All(answer.Content))
				answer.Content[fmt.Sprint("call", i+1)] = true
			}
		}
	}
	return answer
}

// send is the client. It may give up on a call or send it twice, and sends it again until it has an answer.
func (j *job) send(given arguments, isCareless bool) (o output, isAnswered bool) {
	j.calls.Add(1)
	for attempt := 0; attempt < 100; attempt++ {
		if g := j.current(); g != j.on {
			if isCareless { // a new connection is a new conversation, in which only the same call is known again
				return o, false
			}
			chat, err := g.connect(j.decide)
			if err != nil {
				continue
			}
			j.wasCutOff = j.wasCutOff || j.on != nil
			j.on, j.chat = g, chat
		}
		ctx, cancel := context.WithTimeout(j.Context(), 2*time.Minute)
		if attempt < 3 && j.IntN(4) == 0 {
			j.wasCutOff = true
			time.AfterFunc(time.Duration(j.IntN(40_000))*time.Microsecond, cancel)
		}
		o, err := j.chat.try(ctx, "execute", given)
		cancel()
		j.story = append(j.story, fmt.Sprintf("%s retryOf=%s repeatWrites=%s\n  => %s %v\n  %v",
			given.Code[strings.LastIndex(given.Code, "//"):], given.RetryOf, given.RepeatWrites, o.text, err, j.books.written(j.name)))
		if err == nil && o.Fault.Code != "RUN_IN_PROGRESS" {
			return o, true
		}
		j.resends.Add(1)
		time.Sleep(time.Duration(20+attempt*20) * time.Millisecond)
	}
	j.fail("it got no answer")
	return o, true
}

// converse is the model. It mends its program until that succeeds, and often forgets to say so.
func (j *job) converse() {
	defer func() { _ = j.chat.Close() }()
	var earlier string
	failsAt, wasStopped := j.IntN(len(j.tools)+2), false
	for turn := 0; turn < 30; turn++ {
		given, extra := arguments{RetryOf: earlier}, ""
		switch roll := j.IntN(10); {
		case earlier == "":
		case wasStopped && roll == 0:
			given = arguments{RepeatWrites: earlier}
			j.mayRepeat++
		case wasStopped:
		case roll < 5:
			given.RetryOf = ""
		case roll < 7:
			extra = `, currency: "EUR"`
		}
		given.Code = j.program(failsAt, extra, []string{"allSettled", "all"}[j.IntN(2)*max(1-turn, 0)])
		o, isAnswered := j.send(given, earlier != "" && given.RetryOf+given.RepeatWrites == "")
		if string(o.Result) == `"done"` {
			j.audit()
			return
		}
		j.auditApprovals()
		if o.RunID != "" {
			earlier = o.RunID
		}
		wasStopped = o.Error.Kind == "repeat" || !isAnswered
		if wasStopped {
			j.stops.Add(1)
		} else {
			failsAt += 1 + j.IntN(len(j.tools))
		}
	}
	j.fail("it was never finished")
}

// auditApprovals checks that a failure has not cost a call that the person had allowed.
func (j *job) auditApprovals() {
	j.approvalMu.Lock()
	defer j.approvalMu.Unlock()
	for id := range j.made {
		if write := fmt.Sprint("pay", id); !j.wasCutOff && !slices.Contains(j.books.written(j.name), write) {
			j.fail(write + " was approved and lost")
		}
	}
}

func (j *job) audit() {
	written := j.books.written(j.name)
	j.approvalMu.Lock()
	defer j.approvalMu.Unlock()
	for id, tool := range j.tools {
		write := fmt.Sprint(tool, id)
		times := len(slices.DeleteFunc(slices.Clone(written), func(other string) bool { return other != write }))
		// One that was on its way as its run was cut off may not have arrived, and then the model is told.
		isInDoubt := j.wasCutOff && regexp.MustCompile(fmt.Sprintf(`callsOfUnknownOutcome.*id\W+%d`, id)).MatchString(strings.Join(j.story, "\n"))
		switch {
		case times > 1+j.mayRepeat:
			j.fail(write + " was made twice")
			return
		case times > 0 && tool == "pay" && !j.approved[id]:
			j.fail(write + " was sent unapproved")
		case times == 0 && (tool != "pay" || j.allowed[id]) && !isInDoubt:
			j.fail(write + " was lost")
			return
		}
	}
}

func (j *job) fail(what string) {
	j.Errorf("%s: %s. The tools are %v, and allowed are %v.\n%s", j.name, what, j.tools, j.allowed, strings.Join(j.story, "\n"))
}

func TestACarelessModelAndAFlakyClient(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		live(t, 150, 8, 0, "--engine="+string(engine))
	})
}

func TestACarelessModelAcrossRestarts(t *testing.T) {
	t.Parallel()
	live(t, 120, 60, 100, newStore(t))
}
