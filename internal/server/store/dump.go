package store

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// tables returns the tables of a backup, each after those it refers to. Jobs follow from the rest.
func tables() []string {
	return []string{"settings", "tenants", "tenancies", "nodes", "free_networks", "hypervisors", "requests", "tokens", "wipes", "audit"}
}

// Row is one row of a table: strings, whole numbers and nulls, in the order of its columns.
type Row struct {
	Table  string `json:"table"`
	Values []any  `json:"values"`
}

// Dump passes every row to visit.
func (tx *Tx) Dump(visit func(Row) error) {
	for _, table := range tables() {
		tx.each(func(rows *sql.Rows) error {
			tx.silence.Reset(patience)
			columns, err := rows.Columns()
			if err != nil {
				return err
			}
			values, places := make([]any, len(columns)), make([]any, len(columns))
			for i := range values {
				places[i] = &values[i]
			}
			if err := rows.Scan(places...); err != nil {
				return err
			}
			return visit(Row{table, values})
		}, "SELECT * FROM "+table)
	}
}

// Load stores a row that Dump gave.
func (tx *Tx) Load(row Row) error {
	if !slices.Contains(tables(), row.Table) {
		return fmt.Errorf("there is no table %.40q", row.Table)
	}
	marks := make([]string, len(row.Values))
	for i := range marks {
		marks[i] = fmt.Sprint("$", i+1)
	}
	tx.exec("INSERT INTO "+row.Table+" VALUES ("+strings.Join(marks, ", ")+")", row.Values...)
	return tx.err
}
