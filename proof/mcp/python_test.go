package mcp

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	mcpconfig "github.com/codemode/codemode/internal/mcp/config"
	mcpoauth "github.com/codemode/codemode/internal/mcp/oauth"
	"github.com/codemode/codemode/internal/testbed"
)

func TestSigningInAtPythonsOwnServer(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	back := "http://" + free.Addr().String() + "/callback"
	python := filepath.Join(testbed.Need(t, "CODEMODE_GATEWAY_VENV"), "bin", "python")
	issuer := exec.CommandContext(t.Context(), python, "testdata/python_issuer.py", back)
	issuer.Stderr = os.Stderr
	printed, _ := issuer.StdoutPipe()
	if err := issuer.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = issuer.Wait() })
	var origin string
	if _, err := fmt.Fscan(printed, &origin); err != nil {
		t.Fatal(err)
	}
	_ = free.Close()

	for _, client := range []mcpconfig.OAuth{{ClientID: "known", ClientSecret: "known-secret", RedirectURL: back}, {}} {
		server := &mcpconfig.Server{Name: "m", URL: origin + "/mcp", OAuth: client}
		file := mcpoauth.File(filepath.Join(t.TempDir(), "oauth.json"))
		login := mcpoauth.Login{Server: server, File: file, Open: func(page string) {
			go func() {
				if response, err := http.Get(page); err == nil {
					_ = response.Body.Close()
				}
			}()
		}}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		_, err := login.Run(ctx)
		cancel()
		header, _ := mcpoauth.Credentials(server, file, "").Header(t.Context())
		if err != nil || header.Get("Authorization") != "Bearer issued-by-python" {
			t.Errorf("the client %q got %v, %v", client.ClientID, header, err)
		}
	}
}
