package mcpclient

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// quoteForBatch starts a batch file, such as npx.cmd, through cmd.exe. Left to itself, Windows would do that with the quoting of other
// programs, under which a path with a space is cut, and an & in an argument runs another command.
func quoteForBatch(command *exec.Cmd) {
	extension := strings.ToLower(filepath.Ext(command.Path))
	if command.Err != nil || extension != ".cmd" && extension != ".bat" {
		return
	}
	words := append([]string{filepath.Clean(command.Path)}, command.Args[1:]...)
	for i, word := range words {
		if strings.ContainsAny(word, "\r\n") {
			command.Err = errors.New("an argument of a batch file cannot have a line break")
			return
		}
		if word != "" && !strings.ContainsAny(word, " \t\"&|<>^%(),;=!") {
			continue
		}
		// In quotes only % is special to cmd.exe. An empty slice of a variable keeps it from naming one.
		word = strings.ReplaceAll(word, "%", "%%cd:~,%")
		parts := strings.Split(word, `"`)
		for j, part := range parts { // the program behind the batch file halves the backslashes before a quote
			parts[j] += part[len(strings.TrimRight(part, `\`)):]
		}
		words[i] = `"` + strings.Join(parts, `""`) + `"`
	}
	command.Path = cmp.Or(os.Getenv("COMSPEC"), `C:\Windows\System32\cmd.exe`)
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /e:on /v:off /c "` + strings.Join(words, " ") + `"`}
}
