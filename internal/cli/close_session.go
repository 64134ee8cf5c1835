package cli

import (
	"github.com/spf13/cobra"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
)

type closeSessionFlags struct {
	store    storeFlags
	identity string
}

func newCloseSessionCommand() *cobra.Command {
	var f closeSessionFlags
	command := &cobra.Command{
		Use:   "close-session NAME",
		Short: "End a session, so that its name starts empty again",
		Long: `End a session in a store. Its variables are gone, and a run that is paused in it can no longer
be resumed. The records of its runs stay. A session that does not exist is no error.`,
		Example: `  codemode close-session notes --store runs.db`,
		Args:    cobra.ExactArgs(1),
		RunE:    f.run,
	}
	command.Flags().StringVar(&f.store.path, "store", "", "the SQLite `FILE` or postgres:// URL that has the session")
	command.Flags().StringVar(&f.identity, "identity", "", "close a session of the daemon's caller with this `name`")
	return command
}

func (f *closeSessionFlags) run(command *cobra.Command, args []string) error {
	if err := f.store.checkExists(); err != nil {
		return err
	}
	workers, err := pool.New(pool.Config{}) // it starts no process, since nothing runs
	if err != nil {
		return err
	}
	executor, closeAll, err := f.store.open(command.Context(), workers)
	if err != nil {
		return err
	}
	defer closeAll()
	return executor.CloseSession(codemode.WithIdentity(command.Context(), f.identity), args[0])
}
