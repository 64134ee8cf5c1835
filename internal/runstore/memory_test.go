package runstore_test

import (
	"testing"

	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/runstore/storetest"
)

func TestMemoryKeepsTheContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) func() runstore.Store {
		store := runstore.NewMemory(64<<20, func(int64) {})
		return func() runstore.Store { return store }
	})
}
