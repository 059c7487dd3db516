package wire

import (
	"fmt"

	"github.com/billet/billet/internal/diag"
)

// Reply is the body of every success.
type Reply[T any] struct {
	Success bool `json:"success"`
	Data    T    `json:"data"`
	// Diagnostics are warnings about a spec that was accepted.
	Diagnostics diag.List `json:"diagnostics,omitempty"`
}

// Failure is the body of every refusal.
type Failure struct {
	// Status is the HTTP status: 404 for what does not exist, 409 for what cannot be done now,
	// 422 for faulty input, and 429 or 503 for what may be tried again.
	Status      int        `json:"-"`
	Success     bool       `json:"success"`
	Reason      string     `json:"reason"`
	Diagnostics diag.List  `json:"diagnostics,omitempty"`
	Shortages   []Shortage `json:"shortages,omitempty"`
	// Wipe is the nodes that a shrink would wipe, when it was refused for not naming them.
	Wipe []string `json:"wipe,omitempty"`
}

func (f *Failure) Error() string { return f.Reason }

// Refuse returns a Failure.
func Refuse(status int, format string, args ...any) *Failure {
	return &Failure{Status: status, Reason: fmt.Sprintf(format, args...)}
}

// Shortage is a shape of which too few nodes are Available.
type Shortage struct {
	Shape  string `json:"shape"`
	Needed int    `json:"needed"`
	Free   int    `json:"free"`
	// Cleaning is how many more are being wiped, and should be free soon.
	Cleaning int `json:"cleaning"`
}

// Passing reports whether the wipes under way will end the shortage.
func (s Shortage) Passing() bool { return s.Free+s.Cleaning >= s.Needed }

func (s Shortage) String() string {
	text := fmt.Sprintf("not enough nodes of shape %q: %d needed, %d free", s.Shape, s.Needed, s.Free)
	if s.Cleaning > 0 {
		text += fmt.Sprintf(", %d being wiped", s.Cleaning)
	}
	return text
}
