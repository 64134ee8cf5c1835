package files

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/names"
	"github.com/codemode/codemode/internal/size"
)

const (
	mostFiles = 1000

	// PartBytes is how much of a file is read at once.
	PartBytes = 256 << 10
)

// A Folder has the files of one attempt at a run. Its methods may be called from many goroutines at once.
type Folder struct {
	// Path is "" if the run cannot save.
	Path string

	// IsRehearsal has it write nothing.
	IsRehearsal bool

	config codemode.Files
	scope  string // of the conversation that has the run now, which after a restart is not the one that began it

	mu    sync.Mutex
	sizes map[string]int64 // nil until the first save
}

// Open returns the folder at a path of [NewPath].
func Open(ctx context.Context, request *codemode.Request, path string) *Folder {
	f := &Folder{Path: path, config: request.Files}
	if request.Files.Dir != "" {
		f.scope = scopeOf(ctx, request)
	}
	return f
}

// Save writes a whole file.
func (f *Folder) Save(name string, data []byte) (codemode.File, error) {
	err := f.write(part{Name: name}, data)
	return codemode.File{Name: name, Bytes: int64(len(data)), Path: filepath.Join(f.Path, name)}, err
}

// write ends a file with data, at the part's offset. After a failure the file ends where that save began.
func (f *Folder) write(at part, data []byte) error {
	if err := CheckName(at.Name); err != nil {
		return err
	}
	if f.Path == "" {
		return errors.New("No file can be saved, since there is no folder for that: the operator must give --output-dir")
	}
	if f.IsRehearsal {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sizes == nil {
		sweep(f.config.Dir)
		f.sizes = map[string]int64{}
		for _, file := range List(f.Path) {
			f.sizes[file.Name] = file.Bytes
		}
	}
	end := at.Offset + int64(len(data))
	err := f.checkRoom(at, end)
	if err == nil {
		err = f.writeAt(at, data)
	}
	if err != nil {
		f.cutBack(at)
		return fmt.Errorf("The file %q could not be saved: %w", at.Name, withoutPath(err))
	}
	f.sizes[at.Name] = end
	return nil
}

func (f *Folder) checkRoom(at part, end int64) error {
	limit, total := cmp.Or(f.config.MaxBytes, codemode.DefaultMaxFileBytes), end
	for name, bytes := range f.sizes {
		switch {
		case name == at.Name:
		case strings.EqualFold(name, at.Name):
			return fmt.Errorf("on some systems it would replace %q", name)
		default:
			total += bytes
		}
	}
	had, isThere := f.sizes[at.Name]
	switch {
	case at.Start < 0 || at.Start > at.Offset || at.Offset > had:
		return errors.New("what was saved of it before is not in this run's folder. Save it again from its start")
	case total > limit:
		return fmt.Errorf("a run's files may have %s together (--max-file-bytes)", size.Format(limit))
	case !isThere && len(f.sizes) >= mostFiles:
		return fmt.Errorf("a run may have %d files", mostFiles)
	}
	return nil
}

func (f *Folder) writeAt(at part, data []byte) error {
	if err := os.MkdirAll(f.Path, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(f.Path) // which follows no link out of it
	if err != nil {
		return err
	}
	defer root.Close()
	file, err := root.OpenFile(at.Name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	err = file.Truncate(at.Offset)
	if err == nil {
		_, err = file.WriteAt(data, at.Offset)
	}
	return cmp.Or(err, file.Close())
}

// cutBack leaves no part of a save that failed, which could pass for a whole file.
func (f *Folder) cutBack(at part) {
	path := filepath.Join(f.Path, at.Name)
	isTwin := func(name string) bool { return name != at.Name && strings.EqualFold(name, at.Name) }
	switch {
	case slices.ContainsFunc(slices.Collect(maps.Keys(f.sizes)), isTwin):
	case at.Start <= 0:
		_ = os.Remove(path) // it may never have been made
		delete(f.sizes, at.Name)
	case at.Start <= f.sizes[at.Name] && os.Truncate(path, at.Start) == nil:
		f.sizes[at.Name] = at.Start
	}
}

// withoutPath keeps this machine's paths from the program.
func withoutPath(err error) error {
	if failure, hasPath := errors.AsType[*fs.PathError](err); hasPath {
		return failure.Err
	}
	return err
}

// find looks among the run's own files, then the given ones, and then those of earlier runs, the latest first.
func (f *Folder) find(name string) (codemode.GivenFile, error) {
	isIn := func(folder string) bool {
		info, err := os.Lstat(filepath.Join(folder, name))
		return folder != "" && CheckName(name) == nil && err == nil && info.Mode().IsRegular()
	}
	if isIn(f.Path) {
		return codemode.GivenFile{Path: filepath.Join(f.Path, name)}, nil
	}
	if given, isGiven := f.config.Given[name]; isGiven {
		return given, nil
	}
	for _, folder := range f.earlierFolders() {
		if isIn(folder) {
			return codemode.GivenFile{Path: filepath.Join(folder, name)}, nil
		}
	}
	given := slices.Sorted(maps.Keys(f.config.Given))
	return codemode.GivenFile{}, fmt.Errorf("There is no file %q. No run of this conversation saved it, and those given are %.20q", names.Shorten(name), given[:min(len(given), 20)])
}

func (f *Folder) earlierFolders() (folders []string) {
	scopes := []string{f.scope}
	if f.Path != "" && filepath.Dir(f.Path) != f.scope {
		scopes = append(scopes, filepath.Dir(f.Path))
	}
	for _, scope := range scopes {
		entries, _ := os.ReadDir(scope) // nothing may have been saved yet
		for _, entry := range slices.Backward(entries) {
			folders = append(folders, filepath.Join(scope, entry.Name()))
		}
	}
	return folders
}

// A Part is some of a file, with the size of all of it.
type Part struct {
	Bytes int64          `json:"bytes"`
	Data  codemode.Bytes `json:"data"`
}

// Read returns the part of a file that begins at an offset.
func Read(file codemode.GivenFile, offset int64) (Part, error) {
	if offset < 0 {
		return Part{}, errors.New("the offset is negative")
	}
	if file.Path == "" {
		rest := file.Data[min(offset, int64(len(file.Data))):]
		return Part{int64(len(file.Data)), rest[:min(len(rest), PartBytes)]}, nil
	}
	info, err := os.Stat(file.Path)
	if err != nil {
		return Part{}, withoutPath(err)
	}
	if !info.Mode().IsRegular() {
		return Part{}, errors.New("it is not a regular file")
	}
	opened, err := os.Open(file.Path)
	if err != nil {
		return Part{}, withoutPath(err)
	}
	defer opened.Close()
	data := make([]byte, max(min(info.Size()-offset, PartBytes), 0))
	_, err = io.ReadFull(io.NewSectionReader(opened, offset, PartBytes), data)
	return Part{info.Size(), data}, withoutPath(err)
}

func (f *Folder) load(at part) (json.RawMessage, error) {
	file, err := f.find(at.Name)
	if err != nil {
		return nil, err
	}
	read, err := Read(file, at.Offset)
	if err != nil {
		return nil, fmt.Errorf("The file %q could not be loaded: %w", at.Name, err)
	}
	return json.Marshal(read)
}
