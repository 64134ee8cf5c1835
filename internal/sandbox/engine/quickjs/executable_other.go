//go:build !linux

package quickjs

import "errors"

func identifyExecutable() (string, error) {
	return "", errors.New("only Linux gives code the same addresses in each process")
}
