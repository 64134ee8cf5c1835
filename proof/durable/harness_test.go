//go:build linux

package durable

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/client"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/store/sqlite"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newPath(tb testing.TB) string { return filepath.Join(tb.TempDir(), "runs.db") }

func openSQLite(tb testing.TB, path string) runstore.Store {
	tb.Helper()
	store, err := sqlite.Open(tb.Context(), path)
	must(tb, err)
	tb.Cleanup(func() { _ = store.Close() })
	return store.(runstore.Store)
}

func newExecutor(tb testing.TB, config pool.Config, store runstore.Store) *durable.Executor {
	tb.Helper()
	executor, err := durable.New(testbed.New(tb, config), durable.Config{Store: store})
	must(tb, err)
	tb.Cleanup(func() { _ = executor.Close() })
	return executor
}

func wantValue(tb testing.TB, result codemode.Result, want string) {
	tb.Helper()
	if result.Error != nil || string(result.Value) != want {
		tb.Fatalf("got %s, %v, want %s", result.Value, result.Error, want)
	}
}

// tool returns a tool that is served by a function of its first argument.
func tool(name string, readOnly bool, serve func(ctx context.Context, arg json.RawMessage) (any, error)) codemode.Tool {
	return codemode.Tool{Name: name, ReadOnly: readOnly, Call: func(ctx context.Context, args []json.RawMessage) (json.RawMessage, error) {
		reply, err := serve(ctx, append(args, nil)[0])
		if err != nil {
			return nil, err
		}
		return json.Marshal(reply)
	}}
}

func needingApproval(t codemode.Tool) codemode.Tool {
	t.NeedsApproval = true
	return t
}

var (
	firstPort  = 10000 + rand.IntN(9000)
	portsTried atomic.Int32
)

// freeAddress is below the ports that the kernel hands out, so that it stays free across a restart.
func freeAddress(tb testing.TB) string {
	for range 100 {
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(firstPort+int(portsTried.Add(1))))
		if err == nil {
			must(tb, listener.Close())
			return listener.Addr().String()
		}
	}
	tb.Fatal("there is no free port")
	return ""
}

// A server is `codemode serve`, which can be killed and started again at the same address.
type server struct {
	t       *testing.T
	address string
	args    []string
	log     *os.File
	process *exec.Cmd
}

func startServer(t *testing.T, args ...string) *server {
	t.Helper()
	s := &server{t: t, address: freeAddress(t), args: args}
	var err error
	s.log, err = os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	t.Cleanup(func() {
		s.kill()
		if said, _ := os.ReadFile(s.log.Name()); t.Failed() {
			t.Logf("the last output of %s:\n%s", s.address, said[max(0, len(said)-1500):])
		}
		_ = s.log.Close()
	})
	s.start()
	return s
}

func (s *server) start() {
	s.t.Helper()
	s.process = exec.Command(testbed.Command(s.t), append([]string{"serve", "--listen", s.address, "--admin=", "--log-level=warn"}, s.args...)...)
	s.process.Stderr = s.log
	s.process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // for a test that times out
	must(s.t, s.process.Start())
	testbed.Eventually(s.t, "the daemon to listen", func() bool {
		connection, err := net.Dial("tcp", s.address)
		return err == nil && connection.Close() == nil
	})
}

func (s *server) kill() {
	if s.process.Process != nil && s.process.ProcessState == nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait()
	}
}

func (s *server) dial(token string) *client.Client {
	s.t.Helper()
	caller, err := client.Dial(s.t.Context(), client.Config{URL: "ws://" + s.address, Token: token, ConnectTimeout: 2 * time.Second})
	must(s.t, err)
	s.t.Cleanup(func() { _ = caller.Close() })
	return caller
}
