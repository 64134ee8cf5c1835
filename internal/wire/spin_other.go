//go:build !linux

package wire

func (s *Spinner) spin() bool { return false }
