package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// recordVersion is that of the record's format.
const recordVersion = 1

// A record lists the changes that have not been undone, oldest first.
type record struct {
	Version int      `json:"version"`
	Changes []change `json:"changes"`
}

// A change is what one step did.
type change struct {
	File    string   `json:"file"`
	Backup  string   `json:"backup"`
	List    []string `json:"list"`
	Servers []string `json:"servers"`

	// Gateway is the entry that the step added. It is empty if the list had one.
	Gateway     string `json:"gateway,omitempty"`
	GatewayFile string `json:"gatewayFile"`

	// These are the SHA-256 of both files as the step left them, and of the gateway's before, if it was there.
	FileSum          string `json:"fileSum"`
	GatewaySum       string `json:"gatewaySum"`
	GatewaySumBefore string `json:"gatewaySumBefore,omitempty"`
}

func (p Places) recordFile() string { return filepath.Join(p.folder(), "setup.json") }

func readRecord(p Places) (*record, error) {
	r := &record{Version: recordVersion}
	data, err := os.ReadFile(p.recordFile())
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	}
	if err == nil {
		err = json.Unmarshal(data, r)
	}
	if err == nil && r.Version != recordVersion {
		err = fmt.Errorf("it has the version %d, and this codemode reads only %d", r.Version, recordVersion)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.recordFile(), err)
	}
	return r, nil
}

func (r *record) write(p Places) error {
	if len(r.Changes) == 0 {
		return os.Remove(p.recordFile())
	}
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return replaceFile(p.recordFile(), append(data, '\n'))
}

// An Undoing is the plan to put servers back. Making one changes nothing.
type Undoing struct {
	Steps []UndoStep

	// Kept are the gateway's files that have been edited by hand, and so are not removed.
	Kept []string

	places Places
	files  *drafts
	left   *record
}

// An UndoStep puts back the servers of one [Step].
type UndoStep struct {
	File    string
	Servers []string

	// Edited says that the file has been changed since, so that it is edited in place of being restored.
	Edited bool

	// Err says why the step cannot be undone. It then stays in the record.
	Err error
}

// NewUndoing covers the changes to the chosen files, or else all of them.
func NewUndoing(options Options) (*Undoing, error) {
	r, err := readRecord(options.Places)
	if err != nil {
		return nil, err
	}
	targets, err := options.chosenTargets()
	if err != nil {
		return nil, err
	}
	u := &Undoing{places: options.Places, files: newDrafts(), left: &record{Version: recordVersion}}
	expected := map[string]string{} // the sum that a gateway's file had when the step after this one began
	edited := map[string]bool{}
	for _, c := range slices.Backward(r.Changes) {
		isChosen := options.Clients == nil && options.Files == nil || slices.ContainsFunc(targets, func(t target) bool { return t.path == c.File })
		isHeldUp := slices.ContainsFunc(u.left.Changes, func(later change) bool { return later.GatewayFile == c.GatewayFile })
		if !isChosen || isHeldUp {
			u.left.Changes = slices.Insert(u.left.Changes, 0, c)
			continue
		}
		step := UndoStep{File: c.File, Servers: c.Servers}
		step.Edited, step.Err = u.restore(c)
		u.Steps = append(u.Steps, step)
		if step.Err != nil {
			u.left.Changes = slices.Insert(u.left.Changes, 0, c)
			continue
		}

		data, err := u.files.read(c.GatewayFile)
		if _, isKnown := expected[c.GatewayFile]; !isKnown {
			expected[c.GatewayFile] = sum(data)
		}
		if expected[c.GatewayFile] != c.GatewaySum {
			edited[c.GatewayFile] = true
		}
		expected[c.GatewayFile] = c.GatewaySumBefore
		switch {
		case err != nil || c.Gateway == "":
		case !edited[c.GatewayFile] && c.GatewaySumBefore == "":
			u.files.write(c.GatewayFile, nil)
		case !slices.Contains(u.Kept, c.GatewayFile):
			u.Kept = append(u.Kept, c.GatewayFile)
		}
	}
	return u, nil
}

func (u *Undoing) restore(c change) (edited bool, err error) {
	backup, err := os.ReadFile(c.Backup)
	if err != nil {
		return false, fmt.Errorf("its backup cannot be read: %w", err)
	}
	current, err := u.files.read(c.File)
	switch {
	case errors.Is(err, fs.ErrNotExist): // its project or client is gone, and is not to be brought back
		return true, nil
	case err != nil:
		return false, err
	case sum(current) == c.FileSum || bytes.Equal(current, backup):
		u.files.write(c.File, backup)
		return false, nil
	}

	var docs [2]document
	for i, data := range [][]byte{current, backup} {
		text, err := textOf(c.File, data)
		if err != nil {
			return true, err
		}
		docs[i], err = parseDocument(c.File, text)
		if err != nil {
			return true, err
		}
	}
	doc, original := docs[0], docs[1]
	if c.Gateway != "" {
		doc.remove(c.List, c.Gateway)
	}
	for _, name := range c.Servers {
		if !doc.has(c.List, name) { // one that the user has put back stays as they have it
			doc.restore(original, c.List, name)
		}
	}
	if _, err := parseDocument(c.File, doc.String()); err != nil {
		return true, fmt.Errorf("it cannot be edited safely, so copy the servers from %s: %w", c.Backup, err)
	}
	u.files.write(c.File, encodeLike(current, doc.String()))
	return true, nil
}

// HasChanges reports whether anything can be undone.
func (u *Undoing) HasChanges() bool {
	return slices.ContainsFunc(u.Steps, func(step UndoStep) bool { return step.Err == nil })
}

// Apply makes the changes. The backups are kept.
func (u *Undoing) Apply() error {
	err := u.files.checkUnchanged()
	if err == nil {
		err = u.files.commit(u.places.folder())
	}
	if err != nil {
		return err
	}
	return u.left.write(u.places)
}
