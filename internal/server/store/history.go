package store

import (
	"database/sql"
	"fmt"
	"time"

	"github.com/billet/billet/internal/tenancy/wire"
)

// Page is the newest Limit rows whose IDs are below Before.
type Page struct {
	Before int64
	Limit  int
}

// match asks for the rows in which a column has a value. An empty value asks for nothing.
type match struct{ column, value string }

func (p Page) where(matches ...match) (string, []any) {
	rest, args := "WHERE id < $1", []any{p.Before, p.Limit}
	for _, m := range matches {
		if m.value != "" {
			args = append(args, m.value)
			rest += fmt.Sprintf(" AND %s = $%d", m.column, len(args))
		}
	}
	return rest + " ORDER BY id DESC LIMIT $2", args
}

// Audit adds to the audit log.
func (tx *Tx) Audit(actor, action, subject, detail string) {
	tx.exec("INSERT INTO audit VALUES ((SELECT COALESCE(MAX(id), 0) + 1 FROM audit), $1, $2, $3, $4, $5)",
		time.Now(), actor, action, subject, detail)
}

// Mark is a point in a database's history: an entry of the audit log. Its time, in milliseconds,
// tells it from the entry with that ID in a copy that has since gone its own way.
type Mark struct{ ID, Time int64 }

// Mark returns the present point.
func (tx *Tx) Mark() (mark Mark) {
	tx.each(func(rows *sql.Rows) error { return rows.Scan(&mark.ID, &mark.Time) }, "SELECT id, created FROM audit ORDER BY id DESC LIMIT 1")
	return mark
}

// Passed reports whether the mark is in this database's history, as the zero Mark is in all.
func (tx *Tx) Passed(mark Mark) bool {
	return value[int64](tx, "SELECT created FROM audit WHERE id = $1", mark.ID) == mark.Time || tx.err != nil
}

// AuditLog returns entries, about one subject unless that is empty.
func (tx *Tx) AuditLog(page Page, subject string) []wire.Entry {
	rest, args := page.where(match{"subject", subject})
	return all(tx, func(e *wire.Entry) []any {
		return []any{&e.ID, asTime{&e.Time}, &e.Actor, &e.Action, &e.Subject, &e.Detail}
	},
		"SELECT id, created, actor, action, subject, detail FROM audit "+rest, args...)
}

// AddWipe stores the record of a wipe, for the tenant with this UID to see.
func (tx *Tx) AddWipe(record wire.Wipe, tenant string) {
	tx.exec("INSERT INTO wipes VALUES ((SELECT COALESCE(MAX(id), 0) + 1 FROM wipes), $1, $2, $3, $4)",
		record.MAC, tenant, record.Tenancy, asJSON{record})
}

// Wipes returns the records that match a MAC, a tenant's UID and a tenancy's name, each unless it is empty.
func (tx *Tx) Wipes(page Page, mac, tenant, tenancy string) []wire.Wipe {
	rest, args := page.where(match{"mac", mac}, match{"tenant_uid", tenant}, match{"tenancy", tenancy})
	return all(tx, func(w *wire.Wipe) []any { return []any{asJSON{w}, &w.ID} }, "SELECT record, id FROM wipes "+rest, args...)
}
