package openapi_test

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"
)

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// start runs a server until the test ends, and waits until it answers at an address.
func start(t *testing.T, command *exec.Cmd, address string) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	command.Stdout, command.Stderr = log, log
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan struct{})
	go func() {
		_ = command.Wait()
		close(ended)
	}()
	t.Cleanup(func() {
		_ = command.Process.Kill()
		<-ended
		_ = log.Close()
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("the server's log ends:\n%s", text[max(0, len(text)-3000):])
		}
	})
	for deadline := time.After(3 * time.Minute); ; {
		if response, err := http.Get(address); err == nil {
			_ = response.Body.Close()
			return
		}
		select {
		case <-ended:
			t.Fatal("the server ended")
		case <-deadline:
			t.Fatal("the server does not answer")
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
