package store

import "time"

// Request is a tenancy's wish for a number of nodes.
type Request struct {
	UID, TenancyUID, Shape string
	Count                  int
	Created                time.Time
}

func (tx *Tx) requests(rest string, args ...any) []Request {
	return all(tx, func(r *Request) []any { return []any{&r.UID, &r.TenancyUID, &r.Shape, &r.Count, asTime{&r.Created}} },
		"SELECT uid, tenancy, shape, wanted, created FROM requests "+rest, args...)
}

// Requests returns all requests, oldest first.
func (tx *Tx) Requests() []Request { return tx.requests("ORDER BY created, uid") }

// Request returns the request with this UID, or nil.
func (tx *Tx) Request(uid string) *Request { return first(tx.requests("WHERE uid = $1", uid)) }

// SaveRequest stores a request in place of the tenancy's last one for that shape.
func (tx *Tx) SaveRequest(r Request) {
	tx.exec("INSERT INTO requests VALUES ($1, $2, $3, $4, $5) ON CONFLICT (tenancy, shape) DO UPDATE SET uid = $1, wanted = $4, created = $5",
		r.UID, r.TenancyUID, r.Shape, r.Count, r.Created)
}

// DeleteRequests removes the request with this UID, or those of the tenancy with this UID.
func (tx *Tx) DeleteRequests(uid string) {
	tx.exec("DELETE FROM requests WHERE uid = $1 OR tenancy = $1", uid)
}
