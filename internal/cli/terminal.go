package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/billet/billet/internal/cli/render"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
)

// terminal returns the descriptor of a stream that is a terminal.
func terminal(stream any) (fd int, ok bool) {
	if file, isFile := stream.(*os.File); isFile {
		return int(file.Fd()), term.IsTerminal(int(file.Fd()))
	}
	return 0, false
}

// Confirm returns nil if --yes was given, or the user agrees at a terminal.
func (a *app) Confirm(question string) error {
	if a.yes {
		return nil
	}
	if _, ok := terminal(a.In); !ok {
		return errors.New("nothing was changed: there is no terminal to ask at; pass --yes to go ahead")
	}
	fmt.Fprintf(a.Err, "%s [y/N] ", diag.Printable(question))
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.In).ReadString('\n')
		answers <- answer
	}()
	select {
	case <-a.ctx.Done():
		fmt.Fprintln(a.Err)
		return fmt.Errorf("nothing was changed: %w", context.Cause(a.ctx))
	case answer := <-answers:
		if agreed, _ := document.ParseBool(strings.TrimSpace(answer)); !agreed {
			return errors.New("nothing was changed")
		}
		return nil
	}
}

// progress returns where to report steps: a live board on a terminal, and plain lines elsewhere.
func (a *app) progress() (report func(engine.Event), finish func()) {
	fd, ok := terminal(a.Err)
	if !ok || a.debug || os.Getenv("TERM") == "dumb" {
		return render.Log(a.Err), func() {}
	}
	board := render.NewBoard(a.Err, func() (int, int) {
		if width, height, err := term.GetSize(fd); err == nil && width > 0 {
			return width, height
		}
		return 80, 24
	})
	return board.Report, board.Close
}
