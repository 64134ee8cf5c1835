// Package files keeps what programs save, and serves what they load.
//
// A run's files are in DIR/SCOPE/RUN. SCOPE is a digest of its identity and its conversation, and RUN begins with the time.
package files

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/names"
)

const (
	timeLayout = "20060102-150405.000000"

	// storedMark ends the name of a folder that is dropped with its run.
	storedMark = "-stored"

	// unstoredAge is how long any other folder stays in the default directory.
	unstoredAge = 7 * 24 * time.Hour
)

// DefaultDir is in the user's own cache folder. It is "" if there is none.
func DefaultDir() string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "codemode", "files")
}

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// scopeOf returns the directory of a request's conversation. Without one, the caller's session is all that tells people apart.
func scopeOf(ctx context.Context, request *codemode.Request) string {
	session, _, _ := strings.Cut(request.Session, "/")
	dir, _ := filepath.Abs(request.Files.Dir) // without a working directory, saving says so
	return filepath.Join(dir, ownerOf(ctx)+"-"+digest(cmp.Or(codemode.Conversation(ctx), session)))
}

func ownerOf(ctx context.Context) string {
	identity := codemode.Identity(ctx)
	if identity == "stdio" || identity == "anonymous" { // as in a store
		identity = ""
	}
	return digest(identity)
}

// NewPath returns where a new run's files go, or "" if it can save none. It makes nothing.
func NewPath(ctx context.Context, request *codemode.Request, isStored bool) string {
	if request.Files.Dir == "" {
		return ""
	}
	name := time.Now().UTC().Format(timeLayout) + "-" + rand.Text()[:10]
	if isStored {
		name += storedMark
	}
	return filepath.Join(scopeOf(ctx, request), name)
}

// Drop deletes the folder of a stored run. It leaves alone any path that [NewPath] did not make.
func Drop(folder string) {
	if _, isOurs := timeOf(folder); isOurs && strings.HasSuffix(folder, storedMark) {
		remove(folder)
	}
}

func remove(folder string) {
	_ = os.RemoveAll(folder)            // it may be on another machine
	_ = os.Remove(filepath.Dir(folder)) // only if it is empty
}

func timeOf(folder string) (time.Time, bool) {
	made, err := time.Parse(timeLayout, names.Cut(filepath.Base(folder), len(timeLayout)))
	return made, err == nil
}

var lastSweep atomic.Int64

// sweep drops the old folders that no store knows of, at most once an hour. A directory that the user chose is theirs to empty.
func sweep(dir string) {
	hour := time.Now().Unix() / 3600
	if dir != DefaultDir() || lastSweep.Swap(hour) == hour {
		return
	}
	folders, _ := fs.Glob(os.DirFS(dir), "*/*") // the pattern is well formed
	for _, folder := range folders {
		if made, isOurs := timeOf(folder); isOurs && !strings.HasSuffix(folder, storedMark) && time.Since(made) > unstoredAge {
			remove(filepath.Join(dir, folder))
		}
	}
}

// List returns the files in a run's folder.
func List(folder string) (saved []codemode.File) {
	entries, _ := os.ReadDir(folder) // most runs have none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			saved = append(saved, codemode.File{Name: entry.Name(), Bytes: info.Size(), Path: filepath.Join(folder, entry.Name())})
		}
	}
	return saved
}

// IDOf returns the name under which a remote caller reads a file.
func IDOf(path string) string {
	parts := strings.Split(filepath.ToSlash(path), "/")
	return strings.Join(parts[max(len(parts)-3, 0):], "/")
}

// PathOf is the reverse of [IDOf]. It refuses the file of another identity.
func PathOf(ctx context.Context, dir, id string) (string, error) {
	parts := strings.Split(id, "/")
	if dir == "" || len(parts) != 3 || !strings.HasPrefix(id, ownerOf(ctx)+"-") || errors.Join(CheckName(parts[0]), CheckName(parts[1]), CheckName(parts[2])) != nil {
		return "", fs.ErrNotExist
	}
	return filepath.Join(dir, filepath.FromSlash(id)), nil
}

// CheckName allows only a name that means the same file, in the same folder, on every system.
func CheckName(name string) error {
	const longest = 200
	stem, _, _ := strings.Cut(strings.ToUpper(name), ".")
	isDevice := slices.Contains([]string{"CON", "PRN", "AUX", "NUL"}, stem) ||
		len(stem) == 4 && (stem[:3] == "COM" || stem[:3] == "LPT") && '0' <= stem[3] && stem[3] <= '9'
	var problem string
	switch {
	case name == "" || len(name) > longest:
		problem = fmt.Sprintf("it must have 1 to %d bytes", longest)
	case strings.ContainsAny(name, `/\`) || strings.HasPrefix(name, "."):
		problem = "it may not have a folder, or begin with a dot, since a file stays in its run's own folder"
	case strings.ContainsAny(name, "<>:\"|?*\t\r\n") || display.Visible(name) != name:
		problem = `it may not have a hidden character, or one of <>:"|?*`
	case isDevice || strings.TrimRight(name, ". ") != name || !filepath.IsLocal(name):
		problem = "Windows would take it for a device, or for another name"
	default:
		return nil
	}
	return fmt.Errorf("%q cannot be the name of a file: %s", names.Shorten(name), problem)
}
