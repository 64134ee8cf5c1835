package storetest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/codemode/codemode/internal/testbed"
)

// nobody is the user that the server runs as if the tests run as root, which it refuses.
const nobody = 65534

// A Postgres is a server on loopback that ends with its test.
type Postgres struct {
	tb      testing.TB
	prefix  string
	folder  string
	port    int
	server  *exec.Cmd
	schemas int
}

// StartPostgres starts the server that is installed where CODEMODE_POSTGRES says.
func StartPostgres(tb testing.TB) *Postgres {
	tb.Helper()
	p := &Postgres{tb: tb, prefix: testbed.Need(tb, "CODEMODE_POSTGRES")}
	var err error
	p.folder, err = os.MkdirTemp("", "codemode-postgres") // the parent of tb.TempDir is closed to other users
	p.must(err)
	tb.Cleanup(func() { _ = os.RemoveAll(p.folder) })
	if os.Geteuid() == 0 {
		p.must(os.Chown(p.folder, nobody, nobody))
		if p.command("postgres", "--version").Run() != nil { // it is installed below a folder that is root's alone
			copied := filepath.Join(p.folder, "prefix")
			p.must(exec.Command("cp", "-a", p.prefix, copied).Run())
			p.prefix = copied
		}
	}
	output, err := p.command("initdb", "--no-sync", "--auth=trust", "--username=codemode", "--encoding=UTF8", "--locale=C", "data").CombinedOutput()
	if err != nil {
		tb.Fatalf("initdb: %v\n%s", err, output)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	p.must(err)
	p.port = listener.Addr().(*net.TCPAddr).Port
	p.must(listener.Close())
	tb.Cleanup(p.Stop)
	p.Start()
	return p
}

func (p *Postgres) must(err error) {
	p.tb.Helper()
	if err != nil {
		p.tb.Fatalf("postgres: %v", err)
	}
}

func (p *Postgres) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(p.prefix, "bin", program), args...)
	command.Dir, command.Env = p.folder, []string{"TZ=GMT", "PATH=/usr/bin:/bin"}
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 {
		command.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return command
}

// Start starts the server again after Stop, and returns once it takes connections.
func (p *Postgres) Start() {
	p.tb.Helper()
	log, err := os.Create(filepath.Join(p.folder, "log"))
	p.must(err)
	defer log.Close()
	p.server = p.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(p.port), "-k", "")
	p.server.Stderr = log
	p.must(p.server.Start())
	for deadline := time.Now().Add(2 * time.Minute); p.Exec(p.url("postgres"), "SELECT 1") != nil; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			said, _ := os.ReadFile(log.Name())
			p.tb.Fatalf("postgres did not start:\n%s", said)
		}
	}
}

// Stop ends the server as a crash would, so that it must recover from its log.
func (p *Postgres) Stop() {
	if p.server != nil && p.server.Process != nil {
		_ = p.server.Process.Signal(syscall.SIGQUIT)
		_ = p.server.Wait()
	}
	p.server = nil
}

func (p *Postgres) url(database string) string {
	return fmt.Sprintf("postgres://codemode@127.0.0.1:%d/%s?sslmode=disable", p.port, database)
}

// NewURL returns the URL of an empty schema.
func (p *Postgres) NewURL() string {
	p.tb.Helper()
	p.schemas++
	schema := "test" + strconv.Itoa(p.schemas)
	p.must(p.Exec(p.url("postgres"), "CREATE SCHEMA "+schema))
	return p.url("postgres") + "&search_path=" + schema
}

// Exec runs a statement behind the store's back.
func (p *Postgres) Exec(url, statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}
