package openapi_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/testbed"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/openapi"
	"github.com/codemode/codemode/typegen"
)

const giteaSettings = `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[1]s
ROOT_URL = http://127.0.0.1:%[1]s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[oauth2]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
`

// startGitea returns the address of a new Gitea, and an administrator's token.
func startGitea(t *testing.T) (address, token string) {
	installed := testbed.Need(t, "CODEMODE_GITEA")
	home, err := os.MkdirTemp("", "gitea")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	port := freePort(t)
	program, settings := filepath.Join(home, "gitea"), filepath.Join(home, "app.ini")

	// Gitea will not run as root. Another user may not be able to enter this checkout, so it runs from a copy.
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	for path, text := range map[string]string{program: read(t, installed), settings: fmt.Sprintf(giteaSettings, port)} {
		if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if os.Getuid() == 0 {
		const nobody = 65534
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		for _, path := range []string{home, program, settings} {
			if err := os.Chown(path, nobody, nobody); err != nil {
				t.Fatal(err)
			}
		}
	}
	gitea := func(args ...string) *exec.Cmd {
		command := exec.Command(program, append([]string{"--work-path", home, "--config", settings}, args...)...)
		command.Dir, command.SysProcAttr = home, attributes
		command.Env = []string{"HOME=" + home, "PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
		return command
	}

	address = "http://127.0.0.1:" + port
	start(t, gitea("web"), address+"/api/v1/version")
	output, err := gitea(strings.Fields("admin user create --admin --username owner --password not-a-secret --email owner@example.com " +
		"--must-change-password=false --access-token --access-token-scopes all")...).CombinedOutput()
	_, rest, _ := strings.Cut(string(output), "Access token was successfully created... ")
	if err != nil || rest == "" {
		t.Fatalf("%v\n%s", err, output)
	}
	return address, strings.Fields(rest)[0]
}

func TestAProgramDrivesGitea(t *testing.T) {
	address, token := startGitea(t)
	provider := load(t, openapi.Config{
		Name: "gitea", Spec: address + "/swagger.v1.json", Credentials: map[string]string{"AuthorizationHeaderToken": "token " + token},
	})
	testbed.TypeCheck(t, typegen.Declarations(provider), "testdata/gitea.mts")

	testbed.Each(t, func(t *testing.T, engine pool.Engine) {
		config := filepath.Join(t.TempDir(), "apis.json")
		text := fmt.Sprintf(`{"apis": {"gitea": {"spec": "%s/swagger.v1.json", "headers": {"Authorization": "token ${GITEA_TOKEN}"}}}}`, address)
		if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		command := exec.Command(testbed.Command(t), "run", "--json", "--engine", string(engine), "--timeout", "3m", "--config", config, "testdata/gitea.js")
		command.Env = append(os.Environ(), "GITEA_TOKEN="+token)
		command.Stderr = t.Output()
		output, _ := command.Output()
		var printed struct {
			Result json.RawMessage
			Error  *codemode.Error
		}
		_ = json.Unmarshal(output, &printed)
		want := `{
			"file": "# Héllo\n", "pages": [3, 3, 1], "total": "7", "titles": ["1", "2", "3", "4", "5", "6", "7"], "labelled": [2, 4],
			"attachments": [["a b.png", 256], ["notes.txt", 5]], "archive": [80, 75], "missing": 404, "deleted": null
		}`
		if !testbed.SameJSON(printed.Result, []byte(want)) {
			t.Errorf("%.2000s", output)
		}
	})
}
