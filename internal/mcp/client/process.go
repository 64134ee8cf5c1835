package mcpclient

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
)

// A process is a stdio server, with whatever it has started in turn.
type process struct {
	stdin, stdout *os.File
	group         *processGroup
	output        tail
	exited        chan struct{}
	state         *os.ProcessState // once it has exited
}

// inherited are the variables that a server gets without asking: what it takes to find programs, files and the
// network. The rest of the environment may hold other servers' credentials, and some servers have a tool that prints it.
const inherited = ` HOME LOGNAME PATH SHELL TERM USER LANG TZ TMPDIR DISPLAY DOCKER_HOST HTTP_PROXY HTTPS_PROXY ALL_PROXY
	NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATHEXT
	PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES SYSTEMDRIVE SYSTEMROOT TEMP TMP USERNAME USERPROFILE WINDIR`

func environment(own map[string]string) []string {
	known := strings.Fields(inherited)
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
		return !slices.Contains(known, name) && !strings.HasPrefix(name, "LC_") && !strings.HasPrefix(name, "XDG_")
	})
	for name, value := range own {
		env = append(env, name+"="+value)
	}
	return env
}

// commandOf also takes a whole command line in "command", as some clients do.
func commandOf(config *mcpconfig.Server) *exec.Cmd {
	words := append([]string{config.Command}, config.Args...)
	if split := strings.Fields(config.Command); len(split) > 1 && !strings.ContainsAny(config.Command, `"'`) {
		_, notWhole := exec.LookPath(config.Command)
		if _, notFirst := exec.LookPath(split[0]); notWhole != nil && notFirst == nil {
			words = slices.Concat(split, config.Args)
		}
	}
	command := exec.Command(words[0], words[1:]...)
	quoteForBatch(command)
	command.Dir, command.Env = config.Dir, environment(config.Env)
	return command
}

// startProcess passes each line of the server's standard error to onLine.
func startProcess(config *mcpconfig.Server, onLine func(string)) (*process, error) {
	p := &process{exited: make(chan struct{}), output: tail{onLine: onLine}}
	theirIn, stdin, inErr := os.Pipe()
	stdout, theirOut, outErr := os.Pipe()
	defer theirIn.Close()
	defer theirOut.Close()
	p.stdin, p.stdout = stdin, stdout

	command := commandOf(config)
	command.Stdin, command.Stdout, command.Stderr = theirIn, theirOut, &p.output
	command.WaitDelay = 200 * time.Millisecond // a child of its own may hold standard error open
	err := errors.Join(inErr, outErr, command.Err)
	if _, missing := os.Stat(config.Dir); config.Dir != "" && missing != nil {
		err = fmt.Errorf("its cwd cannot be used: %w", missing) // or the system would blame the command
	}
	if err == nil {
		p.group, err = startGroup(command)
	}
	if err != nil {
		_, _ = stdin.Close(), stdout.Close()
		return nil, err
	}
	go func() {
		_ = command.Wait() // the state says it all
		p.state = command.ProcessState
		p.group.kill()
		close(p.exited)
		time.AfterFunc(time.Second, func() { _ = stdout.Close() }) // in case something that left the group holds it
	}()
	return p, nil
}

func (p *process) exitsWithin(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// stop asks ever less politely, and returns once the process is gone. It takes less than the two seconds that
// clients give the gateway.
func (p *process) stop() {
	_ = p.stdin.Close()
	if p.exitsWithin(500 * time.Millisecond) {
		return
	}
	p.group.terminate()
	if !p.exitsWithin(time.Second) {
		p.group.kill()
		<-p.exited
	}
}

// A tail keeps the end of what a server has said outside the protocol.
type tail struct {
	onLine func(string)

	mu         sync.Mutex
	text, line []byte
}

var _ io.Writer = (*tail)(nil)

func (t *tail) Write(data []byte) (int, error) {
	const kept, longestLine = 1500, 16 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(len(t.text)-kept, 0):]
	for part := range bytes.Lines(data) {
		t.line = append(t.line, part...)
		if bytes.HasSuffix(part, []byte("\n")) || len(t.line) > longestLine {
			t.onLine(strings.TrimRight(string(t.line), "\r\n"))
			t.line = t.line[:0]
		}
	}
	return len(data), nil
}

// quoted returns the end of a sentence.
func (t *tail) quoted() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if text := strings.TrimSpace(strings.ToValidUTF8(string(t.text), "")); text != "" {
		return ". It last said: " + text
	}
	return ""
}
