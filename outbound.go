package codemode

import "context"

// Outbound says what the guest's fetch does. The zero value disables it, and there is no other way for a guest to
// reach a network. A tool, of course, can.
type Outbound struct {
	// Fetch, if not nil, serves every exchange. Redirects are followed by calling it again. What [Tool.Call] says of
	// concurrency and errors holds for it too, and ctx also ends if the guest aborts the request.
	Fetch func(ctx context.Context, request FetchRequest) (FetchResponse, error)

	// Native has the executor perform the requests itself, on both clocks. It excludes Fetch. Loopback, private and
	// link-local addresses are refused unless AllowHosts names them.
	Native bool

	// AllowHosts, if not empty, are the only hosts that Native reaches, each as HOST or HOST:PORT.
	AllowHosts []string
}

// A FetchRequest is one HTTP request of the guest's.
type FetchRequest struct {
	Method string `json:"method"`

	// URL is absolute, with the scheme http or https.
	URL string `json:"url"`

	// Headers are pairs of a name in lower case and a value, in order.
	Headers [][2]string `json:"headers"`

	Body []byte `json:"body,omitempty"`
}

// A FetchResponse is the answer to a [FetchRequest].
type FetchResponse struct {
	Status     int         `json:"status"`
	StatusText string      `json:"statusText,omitempty"`
	Headers    [][2]string `json:"headers"`

	// Body is given to the guest as it is, whatever Content-Encoding says.
	Body []byte `json:"body,omitempty"`
}
