//go:build linux

package deploy

import (
	"bytes"
	"context"
	"encoding/json"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
)

// underGVisor runs the command in a sandbox with no network, and returns its standard output and error.
func underGVisor(t *testing.T, args ...string) (stdout, stderr string) {
	t.Helper()
	runsc := []string{"--root", t.TempDir(), "--rootless", "--network=none", "--ignore-cgroups", "do", testbed.Command(t)}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, testbed.Need(t, "CODEMODE_RUNSC"), append(runsc, args...)...)
	var out, errOut bytes.Buffer
	command.Stdout, command.Stderr, command.WaitDelay = &out, &errOut, time.Second
	if err := command.Run(); command.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("%v: %s", err, &errOut)
	}
	return out.String(), errOut.String()
}

func TestUnderGVisor(t *testing.T) {
	testbed.Need(t, "CODEMODE_RUNSC")
	const required = "--confinement=required:memory-cap,no-core-dumps,no-privileges,seccomp"
	var doctor struct{ Engines []pool.Description }
	stdout, stderr := underGVisor(t, "doctor", "--json", required)
	if err := json.Unmarshal([]byte(stdout), &doctor); err != nil || len(doctor.Engines[0].Layers) == 0 {
		t.Fatalf("%v: %s%s", err, stdout, stderr)
	}
	for _, engine := range doctor.Engines {
		for _, layer := range engine.Layers {
			if layer.InForce == strings.HasPrefix(layer.Name, "landlock") || (layer.Note != "") != (layer.Name == "memory cap") {
				t.Errorf("%s: %+v", engine.Engine, layer)
			}
		}
	}
	if _, stderr := underGVisor(t, "run", "--confinement=required:landlock-files", "-e", "1"); !strings.Contains(stderr, "it lacks landlock files") {
		t.Errorf("a layer that is required and missing: %s", stderr)
	}

	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		for code, want := range map[string]string{
			"new Uint8Array(4 << 20).fill(1).length": `"result":4194304`,
			// V8's meter does not see this one, which takes hundreds of MiB and then returns.
			`"\ufdfa".repeat(2e6).normalize("NFKD").length`: `"kind":"memory"`,
		} {
			stdout, stderr := underGVisor(t, "run", "--json", "--engine="+string(engine), "--memory=8MiB", required, "-e", code)
			if !strings.Contains(stdout, want) {
				t.Errorf("%s: got %s%s", code, stdout, stderr)
			}
		}
	})
}

func TestTheRequiredLayersMustExist(t *testing.T) {
	for _, setting := range []pool.Confinement{pool.RequireLayers("secomp"), pool.RequireLayers()} {
		if _, err := pool.New(pool.Config{Confinement: setting}); err == nil || !strings.Contains(err.Error(), "the layers are memory-cap,") {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}
