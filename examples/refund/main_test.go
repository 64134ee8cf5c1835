package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_EXAMPLE") != "" {
		main()
		return
	}
	m.Run()
}

func TestTheManualsTranscript(t *testing.T) {
	store := filepath.Join(t.TempDir(), "runs.db")
	example := func(args ...string) string {
		command := exec.Command(os.Args[0], append([]string{store}, args...)...)
		command.Env = append(os.Environ(), "BE_THE_EXAMPLE=1")
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return string(output)
	}
	paused, id, _ := strings.Cut(example(), "\nrun ")
	id = strings.TrimSpace(id)

	const command, shownID = "$ go run ./examples/refund runs.db", "3f9c0a7be1d24c58a6b0"
	transcript := command + "\n" + paused + "\nrun " + shownID + "\n"
	for range 2 {
		transcript += command + " " + shownID + "\n" + example(id)
	}
	page, err := os.ReadFile("../../docs/approvals.md")
	if err != nil || !strings.Contains(string(page), transcript+"```") {
		t.Errorf("docs/approvals.md lacks (%v):\n%s", err, transcript)
	}
}
