// Package admin holds the commands for the administrator of a tenancy server.
package admin

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/billet/billet/internal/engine"
	"github.com/billet/billet/internal/tenancy/client"
)

// Host is what the commands need from the CLI around them.
type Host interface {
	// Access opens the sandbox if it is on.
	Access() (engine.Access, error)
	// Confirm returns nil if --yes was given or the user agrees at a terminal.
	Confirm(question string) error
	// Print writes value if -o json was given, and otherwise the rows as a table under the first.
	Print(value any, rows [][]string) error
}

// Commands returns `billet tenant`, `billet node` and their like.
func Commands(host Host) []*cobra.Command {
	t := tree{host}
	return []*cobra.Command{t.tenant(), t.tenancy(), t.node(), t.request(), t.token(), t.audit()}
}

// tree makes commands.
type tree struct{ host Host }

// session is one run of a command.
type session struct {
	Host
	ctx context.Context
	api *client.Client
}

func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	// A group must be runnable, or cobra would answer a misspelt subcommand with help and success.
	parent := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(c *cobra.Command, _ []string) error { return c.Help() }}
	parent.AddCommand(commands...)
	return parent
}

// command takes the arguments that use shows: NAME is required, [NAME] optional, and "..." repeats.
func (t tree) command(use, short string, run func(s session, args []string) error) *cobra.Command {
	most := len(strings.Fields(use)) - 1
	arguments := cobra.RangeArgs(most-strings.Count(use, "["), most)
	if strings.Contains(use, "...") {
		arguments = cobra.MinimumNArgs(most - strings.Count(use, "["))
	}
	return &cobra.Command{Use: use, Short: short, Args: arguments, RunE: func(c *cobra.Command, args []string) error {
		access, err := t.host.Access()
		if err != nil {
			return err
		}
		return run(session{t.host, c.Context(), client.New(access, nil)}, args)
	}}
}

// do makes a change and says that it is done.
func (s session) do(request client.Request, done string) error {
	if err := s.api.Do(s.ctx, request); err != nil {
		return err
	}
	return s.Print(map[string]string{"result": done}, [][]string{{done}})
}

// table prints items under a key in JSON, or else as a row each. The headings are separated by spaces.
func table[T any](s session, key string, items []T, headings string, row func(T) []string) error {
	rows := [][]string{strings.Fields(headings)}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return s.Print(map[string][]T{key: append([]T{}, items...)}, rows)
}

// list is table for what a call returns.
func list[T any](s session, request client.Request, key, headings string, row func(T) []string) error {
	items, err := client.Call[[]T](s.ctx, s.api, request)
	if err != nil {
		return err
	}
	return table(s, key, items, headings, row)
}

// sorted returns the values of a reply that is keyed by UID.
func sorted[T any](s session, request client.Request, by func(T) string) ([]T, error) {
	keyed, err := client.Call[map[string]T](s.ctx, s.api, request)
	return slices.SortedFunc(maps.Values(keyed), func(a, b T) int { return strings.Compare(by(a), by(b)) }), err
}

// filters adds flags that become the query of a paged listing.
func filters(command *cobra.Command, query url.Values, usages map[string]string) {
	usages["limit"], usages["before"] = "show at most this many, newest first", "show only those before this ID"
	for name, usage := range usages {
		command.Flags().Func(name, usage, func(value string) error {
			query.Set(name, value)
			return nil
		})
	}
}

func when(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func number[T int | int64](n T) string { return strconv.FormatInt(int64(n), 10) }

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}
