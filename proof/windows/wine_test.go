//go:build nightly && linux

// Package windows runs the Windows build under Wine. `make nightly` installs that, and runs this.
package windows

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/codemode/codemode/internal/testbed"
)

// A machine is a Wine prefix, and a folder in it whose path has a space.
type machine struct {
	t              *testing.T
	prefix, folder string
}

const windowsFolder = `C:\My Tools`

func newMachine(t *testing.T) *machine {
	m := &machine{t: t, prefix: t.TempDir()}
	m.folder = filepath.Join(m.prefix, "drive_c", "My Tools")
	t.Cleanup(func() {
		stop := exec.Command("wineserver", "--kill") // this prefix's own
		stop.Env = append(os.Environ(), "WINEPREFIX="+m.prefix)
		_ = stop.Run()
	})
	m.run(m.command(m.prefix, "wineboot", "--init"))

	// Go's runtime needs ProcessPrng, which Wine 8 lacks.
	forward := m.write("forward.def", "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
	m.run(exec.Command("x86_64-w64-mingw32-gcc", "-shared", "-nostdlib", "-o", filepath.Join(m.prefix, "drive_c/windows/system32/bcryptprimitives.dll"), forward))
	m.build("build", "codemode.exe", "./cmd/codemode")
	return m
}

func (m *machine) write(name, text string) string {
	path := filepath.Join(m.folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		m.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		m.t.Fatal(err)
	}
	return path
}

func (m *machine) build(verb, name, pkg string) {
	command := exec.Command("go", append(strings.Fields(verb), "-o", filepath.Join(m.folder, name), pkg)...)
	command.Dir, command.Env = testbed.Root(m.t), append(os.Environ(), "GOOS=windows", "GOARCH=amd64", "CGO_ENABLED=0")
	m.run(command)
}

func (m *machine) command(dir string, args ...string) *exec.Cmd {
	command := exec.Command("wine", args...)
	command.Dir = dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + m.prefix, "WINEPREFIX=" + m.prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=", "LANG=C.UTF-8"}
	return command
}

// run writes to a file, since Wine's own services would hold a pipe open.
func (m *machine) run(command *exec.Cmd) string {
	printed, err := m.try(command)
	if err != nil {
		m.t.Errorf("%v: %v\n%.6000s", command.Args, err, printed)
	}
	return printed
}

func (m *machine) try(command *exec.Cmd) (string, error) {
	out, err := os.CreateTemp(m.prefix, "output")
	if err != nil {
		return "", err
	}
	defer out.Close()
	command.Stdout, command.Stderr = out, out
	err = command.Run()
	printed, _ := os.ReadFile(out.Name())
	return string(printed), err
}

func (m *machine) codemode(args ...string) *exec.Cmd {
	return m.command(m.folder, append([]string{windowsFolder + `\codemode.exe`}, args...)...)
}

func (m *machine) want(text string, parts ...string) {
	m.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			m.t.Errorf("there is no %q in %s", part, text)
		}
	}
}

func TestUnderWine(t *testing.T) {
	m := newMachine(t)
	// Suites that use t.TempDir cannot run here: Wine 8 lacks the call with which Go removes it.
	m.build("test -c", "cases.exe", "./proof/cases")
	printed := m.run(m.command(filepath.Join(testbed.Root(t), "proof/cases"), windowsFolder+`\cases.exe`, "-test.v", "-test.timeout=8m", "-test.run=^TestCases$"))
	m.want(printed, "--- PASS")
	t.Logf("%d cases passed", strings.Count(printed, "--- PASS"))

	m.run(m.codemode("run", "--store", windowsFolder+`\my runs.db`, "--session", "s", "-e", "const kept = 6"))
	m.want(m.run(m.codemode("run", "--store", "my runs.db", "--session", "s", "-e", "kept * 7")), "42")

	// The server is a gateway too. It is started by a batch file, with an argument that cmd.exe would take apart.
	m.write("no servers & more.json", `{"mcpServers": {}}`)
	m.write("my server.cmd", "@\"%~dp0codemode.exe\" mcp %*\r\n")
	entry, _ := json.Marshal(map[string]any{"command": windowsFolder + `\my server.cmd`, "args": []string{"--config", windowsFolder + `\no servers & more.json`}})
	original := `{"mcpServers": {"inner": ` + string(entry) + `}}`
	clients := m.write(".cursor/mcp.json", original)
	m.run(m.codemode("setup", "--client", "cursor", "--yes"))
	m.throughGateway(clients)
	m.run(m.codemode("setup", "--undo", "--yes"))
	restored, _ := os.ReadFile(clients)
	m.want(string(restored), original)
}

// throughGateway starts the entry that setup has written, as a client would.
func (m *machine) throughGateway(clients string) {
	var written struct {
		MCPServers map[string]struct {
			Command string
			Args    []string
		}
	}
	text, _ := os.ReadFile(clients)
	if err := json.Unmarshal(text, &written); err != nil {
		m.t.Fatal(err)
	}
	gateway := written.MCPServers["codemode-project"]
	ctx, cancel := context.WithTimeout(m.t.Context(), 2*time.Minute)
	defer cancel()
	accept := &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept"}, nil
	}}
	command := m.command(m.folder, append([]string{gateway.Command}, gateway.Args...)...)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, accept).Connect(ctx, &mcp.CommandTransport{Command: command}, nil)
	if err != nil {
		m.t.Fatalf("%v: %s", err, text)
	}
	defer session.Close()
	const code = `await codemode.save("answer.txt", "x"); return (await inner.execute({ code: "6 * 7" })).result`
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "execute", Arguments: map[string]string{"code": code}})
	if err != nil {
		m.t.Fatal(err)
	}
	m.want(result.Content[0].(*mcp.TextContent).Text, `"result":42`, "answer.txt")
}
