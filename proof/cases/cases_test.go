// Package cases runs the programs in testdata, whose right outcomes are written beside them, on both engines.
package cases

import (
	"testing"

	"github.com/codemode/codemode/internal/testbed"
)

func TestCases(t *testing.T) { testbed.RunCases(t, "testdata/*.txt") }
