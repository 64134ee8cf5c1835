//go:build linux

package deploy

import (
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/codemode/codemode/internal/testbed"
)

// made returns the one file that `make peers` has made under this pattern.
func made(t *testing.T, pattern string) string {
	t.Helper()
	testbed.Need(t, "CODEMODE_VERIFY")
	paths, _ := filepath.Glob(filepath.Join(testbed.Root(t), pattern))
	if len(paths) != 1 {
		t.Fatalf("want one %s, and found %q: run `make peers`", pattern, paths)
	}
	return paths[0]
}

// write returns the path of a new file with that text.
func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

var (
	firstPort  = 20000 + rand.IntN(10000)
	portsTried atomic.Int32
)

// freeAddress is on loopback, below the ports that the kernel hands out, so that it stays free across a restart.
func freeAddress(t *testing.T) string {
	t.Helper()
	for range 100 {
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(firstPort+int(portsTried.Add(1))))
		if err == nil {
			_ = listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal("there is no free port")
	return ""
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

// A process is a server that is killed with the test.
type process struct {
	*exec.Cmd
	log   string
	ended chan struct{}
}

// start gives the program no variables but these.
func start(t *testing.T, env []string, program string, args ...string) *process {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	p := &process{exec.Command(program, args...), log.Name(), make(chan struct{})}
	p.Env, p.Dir, p.Stdout, p.Stderr = append([]string{}, env...), filepath.Dir(p.log), log, log
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // for a test that times out
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.ended)
		_ = p.Wait() // ProcessState has it
	}()
	t.Cleanup(func() {
		_ = p.Process.Kill()
		if <-p.ended; t.Failed() {
			output := read(t, p.log)
			t.Logf("the last output of %s:\n%s", filepath.Base(program), output[max(0, len(output)-2000):])
		}
	})
	return p
}

// await waits for something that the process is bound to bring about, even on a busy machine.
func (p *process) await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.After(3 * time.Minute); !happened(); {
		select {
		case <-p.ended:
			t.Fatalf("%s ended (%v) before %s", p.Path, p.ProcessState, what)
		case <-deadline:
			t.Fatalf("still waiting for %s", what)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// send makes one request with a bearer token. The status is zero, and the text the error, if there was no response.
func send(via *http.Client, method, url, token, mediaType, body string) (status int, header http.Header, text string) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0, nil, err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", mediaType)
	response, err := via.Do(request)
	if err != nil {
		return 0, nil, err.Error()
	}
	defer response.Body.Close()
	all, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, nil, err.Error()
	}
	return response.StatusCode, response.Header, string(all)
}

const token = "a-token-for-these-tests-only"

// A daemon is `codemode serve` on loopback, admitting [token].
type daemon struct {
	*process
	listen, admin string
}

// serve returns once the daemon is ready. The addresses and the token file override any in args.
func serve(t *testing.T, env []string, program, listen, admin string, args ...string) *daemon {
	t.Helper()
	own := []string{"--listen=" + listen, "--admin=" + admin, "--token-file=" + write(t, "tests:"+token+"\n")}
	d := &daemon{start(t, env, program, append(args[:len(args):len(args)], own...)...), listen, admin}
	d.await(t, "readiness", func() bool {
		status, _ := d.get("/readyz")
		return status == http.StatusOK
	})
	return d
}

func (d *daemon) get(path string) (status int, text string) {
	status, _, text = send(http.DefaultClient, http.MethodGet, "http://"+d.admin+path, "", "", "")
	return status, text
}

// metric is zero if the daemon has none of that name.
func (d *daemon) metric(name string) int {
	_, page := d.get("/metrics")
	_, rest, _ := strings.Cut(page, "\n"+name+" ")
	line, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.Atoi(line)
	return n
}

func post(address, body string) (status int, text string) {
	status, _, text = send(http.DefaultClient, http.MethodPost, "http://"+address+"/v1/execute", token, "application/json", body)
	return status, text
}
