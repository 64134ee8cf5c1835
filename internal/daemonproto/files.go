package daemonproto

// MethodReadFile returns a part of a file that a run has saved.
const MethodReadFile = "readFile"

// ReadFile are the parameters of readFile.
type ReadFile struct {
	ID     string `json:"id"`
	Offset int64  `json:"offset,omitempty"`
	Owner
}

// A FilePart is the result of readFile. Bytes is the size of the whole file.
type FilePart struct {
	Bytes int64  `json:"bytes"`
	Data  []byte `json:"data"`
}
