package daemon

import (
	"cmp"
	"fmt"

	"github.com/billet/billet/internal/server/store"
)

// witness keeps its mark in the secrets folder.
type witness struct {
	folder secrets
	seen   store.Mark
}

func (s secrets) witness() (*witness, error) {
	text, err := s.read(serialFile)
	if err != nil {
		return nil, err
	}
	w := &witness{folder: s}
	if _, err := fmt.Sscan(cmp.Or(text, "0 0"), &w.seen.ID, &w.seen.Time); err != nil {
		return nil, fmt.Errorf("%s must hold two whole numbers; remove it only if the database is surely the latest", s.path(serialFile))
	}
	return w, nil
}

func (w *witness) Seen() store.Mark { return w.seen }

func (w *witness) See(mark store.Mark) error {
	err := w.folder.write(serialFile, fmt.Sprint(mark.ID, mark.Time))
	if err == nil {
		w.seen = mark
	}
	return err
}
