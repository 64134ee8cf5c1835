package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/files"
)

// fileFlags say where programs save, and what they can load.
type fileFlags struct {
	files codemode.Files
	given []string
}

func (f *fileFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	f.files.MaxBytes = codemode.DefaultMaxFileBytes
	flags.StringVar(&f.files.Dir, "output-dir", "", "keep what programs save under this `DIR` (default: in your cache folder)")
	flags.Var(bytesFlag(&f.files.MaxBytes), "max-file-bytes", "the files that one run saves, together")
	flags.StringArrayVar(&f.given, "file", nil, "let programs load a file: `NAME=PATH` (repeatable)")
}

// settle returns what the flags say. Its error is wrong usage.
func (f *fileFlags) settle(defaultDir string) (codemode.Files, error) {
	granted := f.files
	granted.Dir = cmp.Or(granted.Dir, defaultDir)
	granted.Given = map[string]codemode.GivenFile{}
	for _, pair := range f.given {
		name, path, _ := strings.Cut(pair, "=")
		if name == "" || path == "" {
			return granted, fmt.Errorf("--file takes NAME=PATH, not %q", pair)
		}
		if _, isDoubled := granted.Given[name]; isDoubled {
			return granted, fmt.Errorf("--file names %q twice", name)
		}
		granted.Given[name] = codemode.GivenFile{Path: path}
		if _, err := files.Read(granted.Given[name], 0); err != nil {
			return granted, fmt.Errorf("--file %s: %w", pair, err)
		}
	}
	return granted, nil
}

func printFiles(out io.Writer, saved []codemode.File) {
	for _, file := range saved {
		fmt.Fprintf(out, "Saved %s (%s)\n", display.Harmless(file.Path), plural(int(file.Bytes), "byte"))
	}
}
