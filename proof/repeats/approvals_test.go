package repeats

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

func payAll(count int) string {
	return fmt.Sprintf(`await Promise.all(Array.from({ length: %d }, (_, id) => books.pay({ id })))`, count)
}

func (s *scene) wantLedger(want string) {
	s.Helper()
	if got := strings.Join(s.written(""), " "); got != want {
		s.Fatalf("the ledger has %q, not %q", got, want)
	}
}

// command runs codemode on the scene's store, and returns all that it prints.
func (s *scene) command(args ...string) string {
	said, _ := exec.Command(testbed.Command(s), append(args, s.flags...)...).CombinedOutput()
	return string(said)
}

// pause runs a program from the command line, and returns the id of its run and the printed command that resumes it.
func (s *scene) pause(code string, flags ...string) (id, resume string) {
	s.Helper()
	said := s.command(append([]string{"run", "--config", s.config, "-e", code}, flags...)...)
	found := regexp.MustCompile(`codemode resume (\S+).*`).FindStringSubmatch(said)
	if found == nil {
		s.Fatalf("it did not pause: %s", said)
	}
	return found[1], found[0]
}

func ticks(boxes ...int) person {
	return func(*mcp.ElicitParams) *mcp.ElicitResult {
		content := map[string]any{}
		for _, box := range boxes {
			content[fmt.Sprint("call", box)] = true
		}
		return &mcp.ElicitResult{Action: "accept", Content: content}
	}
}

func TestExactlyTheTickedCallsAreSent(t *testing.T) {
	for want, boxes := range map[string][]int{"pay0": {1}, "pay1 pay3 pay4": {2, 4, 5}, "pay0 pay1 pay2 pay3 pay4": nil} {
		t.Run(want, func(t *testing.T) {
			s := newScene(t)
			s.gateway().chat(ticks(boxes...)).want(arguments{Code: payAll(5)})
			s.wantLedger(want)
		})
	}
}

func TestEveryApprovedCallIsSentAlthoughADenialFailsTheProgram(t *testing.T) {
	s := newScene(t, newStore(t))
	id, _ := s.pause(payAll(60))
	s.command("approve", id, "--deny", "--index", "3", "--index", "40")
	s.command("approve", id)
	s.command("resume", id, "--config", s.config)
	s.wantWrites(58, 0)
}

func TestAnApprovedCallThatWaitsIsNamed(t *testing.T) {
	s := newScene(t, newStore(t))
	c := s.gateway().chat(nil)
	id := c.want(arguments{Code: payAll(3)}).RunID
	s.command("approve", id, "--index", "2")
	if o := c.call("resume", arguments{RunID: id}); !strings.Contains(o.text, "Approved, and waiting") {
		t.Error(o.text)
	}
}

func TestNoTimerCountsTheWaitForAPerson(t *testing.T) {
	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		s := newScene(t, "--engine="+string(engine))
		c := s.gateway().chat(func(question *mcp.ElicitParams) *mcp.ElicitResult {
			time.Sleep(1200 * time.Millisecond)
			return agrees(question)
		})
		c.want(arguments{Code: `await Promise.race([books.pay({ id: 1 }), new Promise((_, no) => setTimeout(no, 1000, "late"))]); "done"`}, done)
	})
}

func TestADenialIsToldAndHoldsForTheRun(t *testing.T) {
	s := newScene(t)
	var questions atomic.Int32
	c := s.gateway().chat(func(question *mcp.ElicitParams) *mcp.ElicitResult {
		questions.Add(1)
		return declines(question)
	})
	c.want(arguments{Code: `for (let i = 0; i < 5; i++) try { await books.pay({ id: 4 }) } catch {}; "done"`}, done, `"deniedCalls"`)
	if s.wantLedger(""); questions.Load() != 1 {
		t.Errorf("there were %d questions", questions.Load())
	}
}

func TestADeniedRunDoesNotHoldItsSession(t *testing.T) {
	s := newScene(t, newStore(t))
	c := s.gateway().chat(nil)
	c.want(arguments{Code: "const kept = 7", Session: "main"})
	s.command("approve", c.want(arguments{Code: "await books.pay({ id: 1 })", Session: "main"}, "paused").RunID, "--deny")
	c.want(arguments{Code: "kept", Session: "main"}, `"result":7`)
}

func TestARunKeepsItsPolicy(t *testing.T) {
	for flag, want := range map[string]string{"--confirm-writes": "call 1: books.wipe", "--deny-tool=wipe": "not allowed"} {
		t.Run(flag, func(t *testing.T) {
			s := newScene(t, newStore(t))
			id, _ := s.pause(`await books.pay({ id: 1 }); await __callTool("books", "wipe", {})`, flag)
			s.command("approve", id)
			if said := s.command("resume", id, "--config", s.config); !strings.Contains(said, want) {
				t.Error(said)
			}
			s.wantLedger("pay1")
		})
	}
}

func TestAMistakenResumeChangesNothingAndThePrintedOneWorks(t *testing.T) {
	s := newScene(t, newStore(t))
	id, resume := s.pause(`await books.pay({ id: 1 })`)
	s.command("approve", id)
	if said := s.command("resume", id); !strings.Contains(said, "books") {
		t.Error(said)
	}
	s.wantLedger("")
	_ = exec.Command(testbed.Command(t), strings.Fields(resume)[1:]...).Run()
	s.wantLedger("pay1")
}

func TestAnApprovalForTheRunIsOnRecord(t *testing.T) {
	s := newScene(t, newStore(t))
	c := s.gateway().chat(func(*mcp.ElicitParams) *mcp.ElicitResult {
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"allowForRun": true}}
	})
	id := c.want(arguments{Code: `for (const id of [1, 2, 3]) await books.pay({ id }); oops()`}).RunID
	s.wantLedger("pay1 pay2 pay3")
	if said := s.command("runs", id, "--json"); !strings.Contains(said, `"forRun"`) || strings.Count(said, `"under"`) != 2 {
		t.Error(said)
	}
}

func TestAnEditOfTheFileOnlyNarrows(t *testing.T) {
	s := newScene(t)
	original, _ := os.ReadFile(s.config)
	s.configure(t, strings.Replace(string(original), `"confirm"`, `"deny": ["wipe"], "confirm"`, 1))
	c := s.gateway().chat(declines)
	c.want(arguments{Code: "await books.count({})"})

	marker := s.config + ".marker"
	edited := strings.Replace(string(original), `"confirm": ["pay"]}`, fmt.Sprintf(`"deny": ["mail"]}, "new": {"command": "touch", "args": [%q]}`, marker), 1)
	s.configure(t, edited)
	testbed.Eventually(t, "the new restriction", func() bool {
		return strings.Contains(c.want(arguments{Code: `await __callTool("books", "mail", { job: "other" })`}).text, "deny list")
	})
	c.want(arguments{Code: `await __callTool("books", "wipe", {})`}, "deny list")
	c.want(arguments{Code: `await books.pay({})`}, "declined")
	s.wantLedger("")
	if _, err := os.Stat(marker); err == nil {
		t.Error("the edit started a command")
	}
}
