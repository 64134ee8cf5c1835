//go:build !amd64 && !arm64

package confine

import "errors"

func seccomp(Options) error { return errors.New("there is a filter only for amd64 and arm64") }
