package mcpconfig

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"sync"
	"time"
)

// sources are the files that a configuration was made from, each with a stamp that changes when the file does.
type sources map[string]string

// add must be called before the file is read, so that an edit during the reading is noticed.
func (s sources) add(path string) (stamp string) {
	if s[path] == "" {
		s[path] = stampOf(path)
	}
	return s[path]
}

func stampOf(path string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "missing"
	case !info.Mode().IsRegular():
		return "not a file" // a pipe, such as a shell's <(…), can be read only once
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), info.Mode())
}

// current returns the same files with the stamps that they have now.
func (s sources) current() sources {
	now := sources{}
	for path := range s {
		now.add(path)
	}
	return now
}

// A Watcher reads a file again whenever it has changed, or a file that it names has.
//
// It polls, since that also works where editors replace the file, where a mounted volume swaps a symbolic link, and
// on a network's drives.
type Watcher struct {
	path      string
	onChange  func([]*Server)
	onWarning func(message string)

	mu      sync.Mutex // held while the file is read and the functions are called
	sources sources
	last    *File // the last that could be read
	timer   *time.Timer
	stopped bool
}

const (
	pollInterval = 500 * time.Millisecond

	// quietTime is how long a file must stay the same before it is read. Half of a file may lack a restriction.
	quietTime = 50 * time.Millisecond
)

// Watch starts from a file that has been read. It calls onChange only if the servers differ, and onWarning for warnings
// that are new. An edit with an error changes nothing, and is a warning. onChange must not modify the servers.
func Watch(path string, read *File, onChange func([]*Server), onWarning func(message string)) *Watcher {
	w := &Watcher{path: path, onChange: onChange, onWarning: onWarning, sources: read.sources, last: read}
	w.mu.Lock()
	defer w.mu.Unlock()
	if read.sources[path] == "not a file" {
		w.stopped = true
		return w
	}
	w.timer = time.AfterFunc(pollInterval, w.poll)
	return w
}

func (w *Watcher) poll() {
	w.Check()
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.stopped {
		w.timer.Reset(pollInterval)
	}
}

// Check applies any edit now, without waiting for the next poll.
func (w *Watcher) Check() {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := w.sources.current()
	if w.stopped || maps.Equal(now, w.sources) {
		return
	}
	time.Sleep(quietTime)
	if !maps.Equal(now, w.sources.current()) {
		return // it is still being written
	}

	read, err := Read(w.path)
	w.sources = read.sources
	if err != nil {
		w.onWarning(fmt.Sprintf("The edited file cannot be used, so the servers and their policy stay as they were: %v", err))
		return
	}
	for _, warning := range read.Warnings {
		if !slices.Contains(w.last.Warnings, warning) {
			w.onWarning(warning)
		}
	}
	if !reflect.DeepEqual(read.Servers, w.last.Servers) {
		w.onChange(read.Servers)
	}
	w.last = read
}

// Stop returns once no function is being called, and none will be.
func (w *Watcher) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.stopped = true
	if w.timer != nil {
		w.timer.Stop()
	}
}
