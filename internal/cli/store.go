package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/durable"
	"github.com/codemode/codemode/internal/display"
	"github.com/codemode/codemode/internal/runstore"
	"github.com/codemode/codemode/store/postgres"
	"github.com/codemode/codemode/store/sqlite"
)

// storeFlags say where runs are kept, and for how long.
type storeFlags struct {
	// path is a file, a URL, or "" for memory.
	path string

	// durable has the retention. Its Store is set by open.
	durable durable.Config
}

// addTo adds the flags of a command that records runs.
func (f *storeFlags) addTo(command *cobra.Command) {
	flags, d := command.Flags(), &f.durable
	flags.StringVar(&f.path, "store", "", "record every run in this SQLite `FILE`, or at a postgres:// URL")
	flags.Var(duration(&d.MaxAge), "store-max-age", "drop runs and expire sessions that are idle this long, unless paused (default: never)")
	flags.Var(bytesFlag(&d.MaxSize), "store-max-size", "past this, drop the runs and sessions that are idle longest (default: no bound; up to 128MiB without --store)")
	flags.Var(bytesFlag(&d.MaxJournal), "max-journal", "one run's calls and replies together (default 256MiB)")
}

// isPostgres is true of a URL, and of a connection string of keywords, which would else name a file after its password.
func (f *storeFlags) isPostgres() bool {
	form := regexp.MustCompile(`(?i)^\s*(postgres(ql)?://|(\w+\s*=.*\s)?(host|hostaddr|dbname|user|password|service)\s*=)`)
	return form.MatchString(f.path)
}

// openStore opens the store, and creates it if there is none. It returns nil without --store.
func (f *storeFlags) openStore(ctx context.Context) (store runstore.Store, err error) {
	var opened durable.Store
	scheme, _, hasScheme := strings.Cut(f.path, "://")
	switch {
	case f.path == "":
	case f.isPostgres():
		opened, err = postgres.Open(ctx, f.path)
	case hasScheme:
		err = fmt.Errorf("--store takes a file or a postgres:// URL, not a %s:// URL", scheme)
	default:
		opened, err = sqlite.Open(ctx, f.path)
	}
	store, _ = opened.(runstore.Store)
	return store, asUsage(err)
}

// checkExists is for a command that reads earlier runs, where a new store could only be a mistyped one.
func (f *storeFlags) checkExists() error {
	if f.path == "" {
		return errors.New("give the store that has it: --store FILE, or --store postgres://…")
	}
	if _, err := os.Stat(f.path); errors.Is(err, fs.ErrNotExist) && !strings.Contains(f.path, "://") && !f.isPostgres() {
		return fmt.Errorf("there is no store %s", f.path)
	}
	return nil
}

// open returns a pool as an executor that keeps its runs where the flags say. closeAll closes the pool and the store.
// If open fails, it closes the pool itself.
func (f *storeFlags) open(ctx context.Context, pool codemode.Executor) (executor *durable.Executor, closeAll func(), err error) {
	config := f.durable
	closeStore := func() {
		if config.Store != nil {
			_ = config.Store.Close() // every change is on disk already
		}
	}
	config.Store, err = f.openStore(ctx)
	if err == nil {
		executor, err = durable.New(pool, config)
	}
	if err != nil {
		_ = pool.Close()
		closeStore()
		return nil, nil, err
	}
	return executor, func() {
		_ = executor.Close()
		closeStore()
	}, nil
}

// shown returns the store for a command line that is printed. A URL may have a password.
func (f *storeFlags) shown() string {
	if f.isPostgres() {
		return "URL"
	}
	return display.ShellWord(f.path)
}
