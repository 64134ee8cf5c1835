package confine

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/codemode/codemode/internal/workerproto"
)

const modeEnv = "CONFINE_TEST_WORKER"

// attempts are what a worker whose engine had been taken over might try. Each touches only what the test made.
var attempts = map[string]func(folder string) error{
	"read a file":   func(folder string) error { _, err := os.ReadFile(filepath.Join(folder, "secret")); return err },
	"write a file":  func(folder string) error { return os.WriteFile(filepath.Join(folder, "new"), nil, 0o600) },
	"list a folder": func(folder string) error { _, err := os.ReadDir(folder); return err },
	"listen on TCP": func(string) error {
		socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		if err != nil {
			return err
		}
		return unix.Bind(socket, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	},
	"start a process": func(string) error {
		_, err := syscall.ForkExec("/proc/self/exe", []string{"test", "-test.list=none"}, &syscall.ProcAttr{})
		return err
	},
	"open a UDP socket":  func(string) error { _, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0); return err },
	"open a Unix socket": func(string) error { _, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM, 0); return err },
	"look at a file":     func(folder string) error { _, err := os.Stat(folder); return err },
	"signal its parent":  func(string) error { return unix.Kill(parent, 0) },
	"make memory executable": func(string) error {
		_, err := unix.Mmap(-1, 0, 4096, unix.PROT_READ|unix.PROT_EXEC, unix.MAP_PRIVATE|unix.MAP_ANON)
		return err
	},
}

var parent = os.Getppid()

type report struct {
	Missing Missing
	Allowed []string
}

// testWorker confines itself, and then makes each attempt from a thread that is older than the confinement.
func testWorker(mode, folder string) {
	var told report
	started, confined, finished := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		close(started)
		<-confined
		for name, attempt := range attempts {
			if err := attempt(folder); !errors.Is(err, unix.EPERM) && !errors.Is(err, unix.EACCES) {
				told.Allowed = append(told.Allowed, name)
			}
		}
		close(finished)
	}()
	<-started
	told.Missing = Missing{}
	switch mode {
	case "all", "off":
		told.Missing = Apply(Options{Off: mode == "off"})
	case "seccomp":
		told.Missing.note(workerproto.LayerSeccomp, errors.Join(dropPrivileges(), seccomp(Options{})))
	default:
		abi := landlockABI()
		if mode == "older landlock" {
			abi = min(abi, abiAllThreads-1)
		}
		told.Missing.note(workerproto.LayerNoPrivileges, dropPrivileges())
		files, network := landlock(abi)
		told.Missing.note(workerproto.LayerLandlockFiles, errors.Join(files, network))
	}
	close(confined)
	<-finished
	_ = json.NewEncoder(os.Stdout).Encode(told)
	syscall.Exit(0)
}

func TestMain(m *testing.M) {
	if mode := os.Getenv(modeEnv); mode != "" {
		testWorker(mode, os.Args[1])
	}
	os.Exit(m.Run())
}

func TestWorkerIsDenied(t *testing.T) {
	var everything []string
	for name := range attempts {
		everything = append(everything, name)
	}
	landlocked := []string{"read a file", "write a file", "list a folder", "listen on TCP", "start a process"}
	for mode, denied := range map[string][]string{"all": everything, "seccomp": everything, "landlock": landlocked, "older landlock": landlocked, "off": nil} {
		t.Run(mode, func(t *testing.T) {
			folder := t.TempDir()
			if err := os.WriteFile(filepath.Join(folder, "secret"), nil, 0o600); err != nil {
				t.Fatal(err)
			}
			command := exec.Command(os.Args[0], folder)
			command.Env, command.Stderr = []string{modeEnv + "=" + mode}, os.Stderr
			output, err := command.Output()
			var told report
			if err != nil || json.Unmarshal(output, &told) != nil {
				t.Fatalf("the test worker failed: %v: %s", err, output)
			}
			if delete(told.Missing, workerproto.LayerMemoryCap); mode != "off" && len(told.Missing) > 0 {
				if os.Getenv("CODEMODE_VERIFY") != "" {
					t.Fatalf("layers are missing: %v", told.Missing)
				}
				t.Skipf("this kernel lacks layers: %v", told.Missing)
			}
			for _, name := range denied {
				if slices.Contains(told.Allowed, name) {
					t.Errorf("it could %s", name)
				}
			}
			if mode == "off" && len(told.Allowed) != len(attempts) {
				t.Errorf("unconfined, it could only: %s", strings.Join(told.Allowed, ", "))
			}
		})
	}
}
