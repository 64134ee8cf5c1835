package mcpconfig

import (
	"net/url"
	"path/filepath"
	"strings"
)

// readRoots returns each folder as a file: URI. A relative path starts at the workspace.
func (s *Server) readRoots(list node) (roots []string) {
	for _, item := range list.items() {
		path := home(s.expand(item))
		if strings.HasPrefix(path, "file://") {
			roots = append(roots, path)
			continue
		}
		if path == "" || strings.Contains(path, "://") {
			item.fail("%q must be a folder or a file:// URI", item.key)
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(list.file.workspace(), path)
		}
		// A Windows path needs a slash before its drive.
		uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
		roots = append(roots, uri.String())
	}
	return roots
}
