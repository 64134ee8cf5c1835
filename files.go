package codemode

// Files lets a program pass data by the model, with codemode.save and codemode.load. With the zero Files it has neither.
type Files struct {
	// Dir is where runs save. Each gets a folder of its own there, and can load what earlier runs of its [Conversation] saved.
	// Over a daemon's client, the daemon's files are copied there.
	Dir string

	// Given are the files that the program can load, by name.
	Given map[string]GivenFile

	// MaxBytes bounds the files of one run together. Zero means [DefaultMaxFileBytes].
	MaxBytes int64
}

// DefaultMaxFileBytes is the default of [Files.MaxBytes].
const DefaultMaxFileBytes = 256 << 20

// IsZero reports whether programs have no files.
func (f Files) IsZero() bool { return f.Dir == "" && f.Given == nil && f.MaxBytes == 0 }

// A GivenFile is read from Path, unless that is empty.
type GivenFile struct {
	Path string `json:"path,omitempty"`
	Data []byte `json:"data,omitempty"`
}

// A File is one that a run has saved.
type File struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`

	// Path is empty if the file is on a daemon's machine. ID then names it for the protocol's readFile.
	Path string `json:"path,omitempty"`
	ID   string `json:"id,omitempty"`
}
