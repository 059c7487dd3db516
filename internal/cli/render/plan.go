package render

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/fatih/color"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/engine"
)

// line is one line of a plan. Its mark is +, -, ~, ! or a space.
type line struct {
	mark   rune
	nested bool
	text   string
}

// Plan writes the plan for a terminal or a log.
func (r Report) Plan(w io.Writer) {
	colours := map[rune]*color.Color{
		'+': color.New(color.FgGreen), '-': color.New(color.FgRed), '~': color.New(color.FgYellow), '!': color.New(color.FgRed, color.Bold),
	}
	var out strings.Builder
	for _, l := range r.lines() {
		text := fmt.Sprintf("%c %s", l.mark, l.text)
		if colour := colours[l.mark]; colour != nil {
			text = colour.Sprint(text)
		}
		if l.nested {
			text = "    " + text
		}
		out.WriteString(text + "\n")
	}
	fmt.Fprintf(w, "%s\n%s%s\n", &out, r.summary(), r.digestNote(""))
}

// Markdown writes the plan for a pull request. All text from outside is inside one code block.
func (r Report) Markdown(w io.Writer) {
	var body strings.Builder
	for _, l := range r.lines() {
		indent := " "
		if l.nested {
			indent = "     "
		}
		fmt.Fprintf(&body, "%c%s%s\n", l.mark, indent, l.text)
	}
	for _, diagnostic := range r.Diagnostics {
		fmt.Fprintf(&body, "! %s\n", diagnostic)
	}
	title := r.summary()
	if r.Error != "" && r.Resources == nil {
		title = "No plan."
		fmt.Fprintf(&body, "! %s\n", diag.Printable(r.Error))
	}
	fence := "```"
	for strings.Contains(body.String(), fence) {
		fence += "`"
	}
	fmt.Fprintf(w, "**%s**%s\n\n%sdiff\n%s%s\n", title, r.digestNote("`"), fence, &body, fence)
}

func (r Report) digestNote(quote string) string {
	if r.Digest == "" {
		return ""
	}
	return " Digest " + quote + r.Digest + quote
}

func (r Report) lines() []line {
	var lines []line
	for _, resource := range r.Resources {
		lines = append(lines, resource.lines()...)
	}
	for _, skipped := range r.Skipped {
		lines = append(lines, line{' ', false, "skipped: " + skipped})
	}
	for _, leftover := range r.Leftovers {
		lines = append(lines, line{'!', false, "ours, but in none of these files: " + leftover})
	}
	for i := range lines {
		lines[i].text = diag.Printable(lines[i].text)
	}
	return lines
}

func (r Resource) lines() []line {
	mark := map[engine.Action]rune{engine.None: ' ', engine.Create: '+', engine.Update: '~', engine.Replace: '!', engine.Delete: '-'}[r.Action]
	heading := string(r.Action)
	switch {
	case r.Action != engine.None:
	case r.Blocked != "":
		mark, heading = '!', "refused"
	case r.Error != "":
		mark, heading = '!', "failed"
	default:
		heading = strings.TrimSuffix("no changes, "+r.Status, ", ")
	}
	if r.Where != "" {
		heading += " (" + r.Where + ")"
	}
	lines := []line{{mark, false, r.ref() + ": " + heading}}
	for _, change := range r.Changes {
		if !change.Default {
			lines = append(lines, changeLine(change))
		}
	}
	add := func(mark rune, label string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				lines = append(lines, line{mark, true, label + ": " + text})
			}
		}
	}
	add('!', "DATA LOSS", r.Losses...)
	if r.Phase == engine.Failed {
		add('!', r.Status, r.Reason)
	}
	add(' ', "not checked", strings.Join(r.NotChecked, ", "))
	add(' ', "note", r.Notes...)
	add('!', "blocked", r.Blocked)
	if r.Blocked == "" {
		add('!', "error", r.Error)
	}
	return lines
}

func changeLine(change engine.Change) line {
	from, to := value(change.From), value(change.To)
	l := line{mark: '~', nested: true, text: change.Path + ": " + from + " -> " + to}
	switch {
	case from == "null" && to == "null":
		l.text = change.Path
	case change.To == engine.Create:
		l.mark, l.text = '+', change.Path
	case change.From == engine.Delete:
		l.mark, l.text = '-', change.Path
	case from == "null":
		l.mark, l.text = '+', change.Path+": "+to
	case to == "null":
		l.mark, l.text = '-', change.Path+": "+from
	}
	if label := map[engine.Effect]string{engine.Disruptive: "disruptive", engine.Replaces: "needs replacement", engine.Refused: "cannot be changed"}[change.Effect]; label != "" {
		l.mark, l.text = '!', l.text+"  ["+label+"]"
	}
	if change.Note != "" {
		l.text += "  (" + change.Note + ")"
	}
	return l
}

func value(v any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return fmt.Sprint(v)
	}
	return strings.TrimSpace(out.String())
}
