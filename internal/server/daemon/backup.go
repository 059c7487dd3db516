package daemon

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/server/database"
)

func backupCommand() *cobra.Command {
	return stateCommand("backup FILE", "Write the database and the key to tenancies' secrets to a new file, even while serving", (*state).backup)
}

func restoreCommand() *cobra.Command {
	return stateCommand("restore FILE", "Load a backup into a new database, of either kind", (*state).restore)
}

func stateCommand(use, short string, run func(s *state, ctx context.Context, folder secrets, file string) error) *cobra.Command {
	var s state
	command := &cobra.Command{
		Use: use, Short: short, Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			folder, err := s.folder()
			if err != nil {
				return err
			}
			if err := run(&s, command.Context(), folder, args[0]); err != nil {
				return fmt.Errorf("%s: %w", command.Name(), folder.explain(err))
			}
			return nil
		},
	}
	s.flags(command)
	return command
}

func (s *state) backup(ctx context.Context, folder secrets, file string) error {
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s already exists", file)
	}
	if _, err := os.Stat(string(s.address())); err != nil && s.address().IsFile() {
		return err
	}
	key, err := folder.key()
	if err != nil {
		return err
	}
	db, err := database.Connect(s.address())
	if err != nil {
		return err
	}
	defer db.Close()
	return writePrivate(file, func(to io.Writer) error { return database.Backup(ctx, db, key, to) })
}

func (s *state) restore(ctx context.Context, folder secrets, file string) error {
	from, err := os.Open(file)
	if err != nil {
		return err
	}
	defer from.Close()
	unlock, err := lockDatabase(s.address())
	if err != nil {
		return err
	}
	defer unlock()
	db, err := database.Connect(s.address())
	if err != nil {
		return err
	}
	defer db.Close()
	return database.Restore(ctx, db, from, folder.keepKey)
}
