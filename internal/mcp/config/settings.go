package mcpconfig

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tailscale/hujson"

	"github.com/codemode/codemode/internal/textfile"
)

// settingsIn returns the top level of each of a client's files that exists, and its settings for a directory. A path that
// ends with a slash stands for the files in that folder.
func settingsIn(paths []string, directory string, watched sources) (holders []node, files []*file, err error) {
	for _, path := range filesOf(paths) {
		watched.add(path)
		text, err := textfile.ReadFile(path, maxFile)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && strings.TrimSpace(text) == "" {
			continue
		}
		if err != nil {
			return nil, nil, err
		}
		f := newFile(path)
		files = append(files, f)
		if filepath.Ext(path) == ".md" {
			holders = append(holders, f.frontMatter(text))
			continue
		}
		root := f.parse(text)
		holders = append(holders, root, projectOf(root, directory))
	}
	return holders, files, nil
}

func filesOf(paths []string) (files []string) {
	for _, path := range paths {
		if !strings.HasSuffix(path, "/") {
			files = append(files, path)
			continue
		}
		entries, _ := os.ReadDir(path) // most users have no such folder
		for _, entry := range entries {
			if !entry.IsDir() && slices.Contains([]string{".json", ".toml", ".md"}, filepath.Ext(entry.Name())) {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	return files
}

// frontMatter returns the head of an agent's Markdown file, which lists its tools, as one text to be searched.
func (f *file) frontMatter(text string) node {
	head, _, _ := strings.Cut(text, "\n---")
	if !strings.HasPrefix(head, "---") {
		head = ""
	}
	member := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String("head")}, Value: hujson.Value{Value: hujson.String(head)}}
	return node{file: f, value: &hujson.Object{Members: []hujson.ObjectMember{member}}}
}

// follow reads the client's files that "clientSettings" names, so that a rule which is added there later still holds. A
// relative path is that of a project, and so is taken from the working directory, and from its repository.
func (f *file) follow(settings node, directory string) *restrictions {
	var paths []string
	for _, path := range settings.member("clientSettings").texts() {
		path = home(path)
		if filepath.IsAbs(path) {
			paths = append(paths, path)
			continue
		}
		for _, project := range slices.Compact([]string{directory, repositoryOf(directory)}) {
			if project != "" {
				paths = append(paths, project+string(filepath.Separator)+path)
			}
		}
	}
	holders, files, err := settingsIn(paths, directory, f.sources)
	followed := readRestrictions(holders...)
	for _, each := range files {
		err = cmp.Or(err, each.err)
	}
	f.err = cmp.Or(f.err, err)
	return followed
}

// inherit gives a local server the gateway's own environment, if "inheritEnv" says so.
func (s *Server) inherit(setting node) {
	withheld := setting.lenient().member("except").texts()
	if s.Command == "" || !setting.is('{') && !setting.flag(false) {
		return
	}
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		if _, isSet := s.Env[name]; !isSet && name != "" && !slices.Contains(withheld, name) {
			s.Env[name] = value
		}
	}
}
