package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/daemonproto"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/files"
)

// withData reads the files that have a path, since the daemon may be on another machine.
func withData(given map[string]codemode.GivenFile) (map[string]codemode.GivenFile, error) {
	sent := maps.Clone(given)
	for name, file := range given {
		if file.Path == "" {
			continue
		}
		data, err := os.ReadFile(file.Path)
		if err != nil {
			return nil, fault.Invalid("the file %q cannot be given: %v", name, err)
		}
		sent[name] = codemode.GivenFile{Data: data}
	}
	return sent, nil
}

// ReadFile writes out a file that a run has saved.
func (c *Client) ReadFile(ctx context.Context, file codemode.File, out io.Writer) error {
	id := cmp.Or(file.ID, files.IDOf(file.Path))
	for offset := int64(0); ; {
		var part daemonproto.FilePart
		err := c.send(ctx, func(on *connection, _ int64) error {
			asking := noSettings()
			asking.response = &part
			_, err := on.exchange(ctx, daemonproto.MethodReadFile, daemonproto.ReadFile{ID: id, Offset: offset, Owner: daemonproto.OwnerOf(ctx)}, asking, nil)
			return err
		})
		if err == nil {
			_, err = out.Write(part.Data)
		}
		offset += int64(len(part.Data))
		if err != nil || offset >= part.Bytes || len(part.Data) == 0 {
			return err
		}
	}
}

// copyFiles brings a result's files under the request's own directory. One that cannot be copied keeps its ID, and gets a warning.
func (c *Client) copyFiles(ctx context.Context, req *codemode.Request, result *codemode.Result) {
	folder := files.NewPath(ctx, req, false)
	for i, file := range result.Files {
		path := filepath.Join(folder, file.Name)
		if err := cmp.Or(files.CheckName(file.Name), os.MkdirAll(folder, 0o700)); err != nil {
			result.Logs = append(result.Logs, notCopied(file, err))
		} else if err := c.copyFile(ctx, file, path); err != nil {
			result.Logs = append(result.Logs, notCopied(file, err))
		} else {
			result.Files[i].Path = path
		}
	}
}

func notCopied(file codemode.File, cause error) codemode.Log {
	return codemode.Log{Level: "warn", Text: fmt.Sprintf("The file %q is still with the daemon: %v", file.Name, cause)}
}

func (c *Client) copyFile(ctx context.Context, file codemode.File, path string) error {
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	err = errors.Join(c.ReadFile(ctx, file, out), out.Close())
	if err != nil {
		_ = os.Remove(path) // a part must not pass for the whole
	}
	return err
}
