package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/engine"
)

const (
	// reminder is how often a log hears of a wait that has nothing new, so that CI does not think it hung.
	reminder = time.Minute
	redraw   = 100 * time.Millisecond
)

// Log returns a reporter of progress that writes a line for each thing that is new.
func Log(w io.Writer) func(engine.Event) {
	type stepKey struct {
		item *engine.Item
		step string
	}
	type said struct {
		text string
		at   time.Time
	}
	var mutex sync.Mutex
	last, began := map[stepKey]said{}, time.Now()
	return func(event engine.Event) {
		mutex.Lock()
		defer mutex.Unlock()
		key, text := stepKey{event.Item, event.Step}, event.Step
		switch {
		case event.Failed:
			text += ": failed"
		case event.Ended && last[key].text == event.Step:
			return
		case event.Ended:
			text += ": done"
		case event.Waiting != "":
			text += ": " + event.Waiting
		}
		if last[key].text != text || time.Since(last[key].at) >= reminder {
			last[key] = said{text, time.Now()}
			fmt.Fprintf(w, "[%s] %s\n", clock(time.Since(began)), diag.Printable(event.Item.Ref().String()+": "+text))
		}
	}
}

// Board keeps one live line on a terminal for each resource that has work under way.
type Board struct {
	out  io.Writer
	size func() (width, height int)
	stop func()

	mutex sync.Mutex
	rows  []*boardRow
	byRef map[*engine.Item]*boardRow
	drawn int
}

type boardRow struct {
	item   *engine.Item
	began  time.Time
	ended  int
	active []engine.Event
}

// NewBoard starts drawing.
func NewBoard(out io.Writer, size func() (width, height int)) *Board {
	board := &Board{out: out, size: size, byRef: map[*engine.Item]*boardRow{}}
	var drawing sync.WaitGroup
	stopped := make(chan struct{})
	board.stop = func() { close(stopped); drawing.Wait() }
	drawing.Go(func() {
		for frame := 0; ; frame++ {
			select {
			case <-stopped:
				board.draw(nil)
				return
			case <-time.After(redraw):
				board.draw(board.lines(frame))
			}
		}
	})
	return board
}

// Close erases the board.
func (b *Board) Close() { b.stop() }

// Report takes one event.
func (b *Board) Report(event engine.Event) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	row := b.byRef[event.Item]
	if row == nil {
		row = &boardRow{item: event.Item, began: time.Now()}
		b.byRef[event.Item], b.rows = row, append(b.rows, row)
	}
	at := slices.IndexFunc(row.active, func(active engine.Event) bool { return active.Step == event.Step })
	switch {
	case event.Ended && at >= 0:
		row.active, row.ended = slices.Delete(row.active, at, at+1), row.ended+1
	case at >= 0:
		row.active[at] = event
	case !event.Ended:
		row.active = append(row.active, event)
	}
}

func (b *Board) lines(frame int) []string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	var lines []string
	for _, row := range b.rows {
		if len(row.active) > 0 {
			doing := strings.TrimSuffix(row.active[0].Step+": "+row.active[0].Waiting, ": ")
			lines = append(lines, diag.Printable(fmt.Sprintf("%c %s  %s  %d/%d  %s",
				`|/-\`[frame%4], row.item.Ref(), clock(time.Since(row.began)), row.ended, len(row.item.Plan.Steps), doing)))
		}
	}
	return lines
}

func (b *Board) draw(lines []string) {
	width, height := b.size()
	if room := max(height-2, 1); len(lines) > room {
		lines = append(lines[:room], fmt.Sprintf("  and %d more", len(lines)-room))
	}
	var out strings.Builder
	if b.drawn > 0 {
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", b.drawn) // Back past any echoed ^C, up to the first line, and erase from there.
	}
	for _, line := range lines {
		fmt.Fprintf(&out, "%.*s\n", width-1, line)
	}
	b.drawn = len(lines)
	fmt.Fprint(b.out, &out)
}

func clock(elapsed time.Duration) string {
	return fmt.Sprintf("%02d:%02d", int(elapsed.Minutes()), int(elapsed.Seconds())%60)
}
