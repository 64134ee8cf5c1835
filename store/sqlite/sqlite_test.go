package sqlite_test

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/internal/fault"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/internal/runstore/storetest"
	"github.com/codemode/codemode/store/sqlite"
)

func open(t *testing.T, path string) runstore.Store {
	t.Helper()
	store, err := sqlite.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	return store.(runstore.Store)
}

func execute(t *testing.T, path, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(statement); err != nil {
		t.Fatal(err)
	}
}

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() runstore.Store {
		path := filepath.Join(t.TempDir(), "runs.db")
		return func() runstore.Store { return open(t, path) }
	})
}

func TestFilesAreTheOwnersAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	folder := t.TempDir()
	const name = "odd ?mode=ro #name%20.db"
	open(t, filepath.Join(folder, name))
	files, _ := os.ReadDir(folder)
	if len(files) != 3 {
		t.Errorf("the files are %v", files)
	}
	for _, file := range files {
		if info, _ := file.Info(); info.Mode().Perm() != 0o600 || !strings.HasPrefix(file.Name(), name) {
			t.Errorf("%s has the mode %v", file.Name(), info.Mode())
		}
	}
}

func TestManyMayCreateItAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "runs.db")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			store, err := sqlite.Open(t.Context(), path)
			if err != nil {
				t.Error(err)
				return
			}
			_ = store.Close()
		})
	}
	group.Wait()
}

func TestWhatItCannotReadIsRefusedAndLeftAsItIs(t *testing.T) {
	for cause, spoil := range map[string]func(path string){
		"newer release": func(path string) {
			_ = open(t, path).Close()
			execute(t, path, "UPDATE codemode_format SET version = 99")
		},
		"some other program": func(path string) { execute(t, path, "CREATE TABLE orders (id INTEGER)") },
		"not a database":     func(path string) { _ = os.WriteFile(path, bytes.Repeat([]byte("notes\n"), 100), 0o600) },
		"malformed": func(path string) {
			_ = open(t, path).Close()
			_ = os.Truncate(path, 5000)
		},
	} {
		path := filepath.Join(t.TempDir(), "runs.db")
		spoil(path)
		before, _ := os.ReadFile(path)
		_, err := sqlite.Open(t.Context(), path)
		if !fault.Is(err, codemode.FaultStoreDamaged) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", cause, err)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", cause)
		}
	}
}

func TestABadPathIsNamed(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "runs.db")} {
		_, err := sqlite.Open(t.Context(), path)
		if !fault.Is(err, codemode.FaultInvalidRequest) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
