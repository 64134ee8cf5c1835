package setup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// drafts are files as they will be. Several steps may change one file.
type drafts struct {
	original map[string][]byte // nil for a file that is not there
	edited   map[string][]byte // nil for one that is to be removed
	order    []string
}

func newDrafts() *drafts { return &drafts{original: map[string][]byte{}, edited: map[string][]byte{}} }

func (d *drafts) read(path string) ([]byte, error) {
	if data, isEdited := d.edited[path]; isEdited && data == nil {
		return nil, fs.ErrNotExist
	} else if isEdited {
		return data, nil
	}
	data, err := os.ReadFile(path)
	d.original[path] = data
	return data, err
}

// write takes a file that has been read.
func (d *drafts) write(path string, data []byte) {
	if !slices.Contains(d.order, path) {
		d.order = append(d.order, path)
	}
	d.edited[path] = data
}

// checkUnchanged guards against a client that has saved its file while the user was reading the plan.
func (d *drafts) checkUnchanged() error {
	for _, path := range d.order {
		data, _ := os.ReadFile(path) // one that cannot be read any more differs
		if !bytes.Equal(data, d.original[path]) {
			return fmt.Errorf("%s has changed in the meantime, so nothing was done. Close its client, and run this again", path)
		}
	}
	return nil
}

// commit writes the files in our own folder first and removes files last, so that no client's file ever names one that
// is missing.
func (d *drafts) commit(folder string) error {
	rank := func(path string) int {
		switch {
		case d.edited[path] == nil:
			return 2
		case strings.HasPrefix(path, folder):
			return 0
		}
		return 1
	}
	slices.SortStableFunc(d.order, func(a, b string) int { return cmp.Compare(rank(a), rank(b)) })
	for _, path := range d.order {
		var err error
		if d.edited[path] == nil {
			err = os.Remove(path)
		} else {
			err = replaceFile(path, d.edited[path])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// replaceFile writes all or nothing. It keeps a file's permissions, and a symbolic link to it. A new file is for its
// owner alone.
func replaceFile(path string, data []byte) error {
	mode := fs.FileMode(0o600)
	info, err := os.Stat(path)
	if err == nil {
		mode = info.Mode().Perm()
		path, err = filepath.EvalSymlinks(path)
	} else if errors.Is(err, fs.ErrNotExist) {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err != nil {
		return err
	}
	temporary, err := os.CreateTemp(filepath.Dir(path), ".codemode-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(data)
	err = errors.Join(err, temporary.Chmod(mode), temporary.Sync(), temporary.Close())
	if err != nil {
		return err
	}
	return os.Rename(temporary.Name(), path)
}

// backUp returns the path of a copy.
func (p Places) backUp(path string, data []byte) (string, error) {
	name := fmt.Sprintf("%s-%s-%s", time.Now().Format("20060102-150405"), sum(data)[:8], filepath.Base(path))
	backup := filepath.Join(p.folder(), "backups", name)
	return backup, replaceFile(backup, data)
}

const byteOrderMark = "\uFEFF"

// textOf returns a file's text with plain line ends. [encodeLike] is its reverse.
func textOf(path string, data []byte) (string, error) {
	if !utf8.Valid(data) || bytes.Contains(data, []byte{0}) {
		return "", fmt.Errorf("%s is not UTF-8: save it as that", path)
	}
	return strings.ReplaceAll(strings.TrimPrefix(string(data), byteOrderMark), "\r\n", "\n"), nil
}

func encodeLike(original []byte, text string) []byte {
	if bytes.Contains(original, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if bytes.HasPrefix(original, []byte(byteOrderMark)) {
		text = byteOrderMark + text
	}
	return []byte(text)
}
