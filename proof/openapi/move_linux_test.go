package openapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

// TestTheMoveTakesOneQuestion runs the commands of examples/move/README.md.
func TestTheMoveTakesOneQuestion(t *testing.T) {
	t.Parallel()
	address, token := startGitea(t)
	example := filepath.Join(testbed.Root(t), "examples/move")
	store, id, printed := filepath.Join(t.TempDir(), "runs.db"), "", ""
	guide := read(t, filepath.Join(example, "README.md"))
	for _, line := range regexp.MustCompile(`(?m)^codemode (.*)`).FindAllStringSubmatch(guide, -1) {
		command := exec.Command(testbed.Command(t), strings.Fields(strings.NewReplacer("RUN", id, "runs.db", store).Replace(line[1]))...)
		command.Dir, command.Env = example, append(os.Environ(), "GITEA_URL="+address, "GITEA_TOKEN="+token)
		output, _ := command.CombinedOutput()
		printed += string(output)
		if paused := regexp.MustCompile(`Run (\w+) is paused`).FindSubmatch(output); paused != nil {
			id = string(paused[1])
		}
	}
	if strings.Count(printed, "is paused") != 1 || !strings.HasSuffix(printed, "\"moved 150 issues\"\n") {
		t.Fatal(printed)
	}
	_, shown, _ := strings.Cut(guide, "```text\n")
	shown, _, _ = strings.Cut(shown, "```")
	if !strings.Contains(printed, shown) {
		t.Errorf("the plan is not the README's:\n%.3000s", printed)
	}

	response, err := http.Get(address + "/api/v1/repos/owner/app/issues?limit=1")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var last []struct {
		Title    string
		Comments int
		Labels   []struct{ Name string }
	}
	_ = json.NewDecoder(response.Body).Decode(&last)
	if got := fmt.Sprint(response.Header.Get("X-Total-Count"), last); got != "150[{Imported issue 150 1 [{idea}]}]" {
		t.Error(got)
	}
}
