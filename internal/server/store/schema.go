package store

import (
	"embed"
	"io/fs"
	"slices"
	"strings"
)

//go:embed migrations
var migrations embed.FS

// Migrations returns the folder of migrations, and the names of those in it that are for the other dialect.
func Migrations(dialect Dialect) (folder fs.FS, foreign []string) {
	folder, _ = fs.Sub(migrations, "migrations")
	names, _ := fs.Glob(folder, "*.*.sql")
	for _, name := range names {
		if !strings.HasSuffix(name, "."+string(dialect)+".sql") {
			foreign = append(foreign, name)
		}
	}
	return folder, foreign
}

// versions is the table in which the migration library keeps count.
const versions = "goose_db_version"

func (tx *Tx) existingTables() []string {
	if tx.db.Dialect == Postgres {
		return column[string](tx, "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
	}
	return column[string](tx, "SELECT name FROM sqlite_schema WHERE type = 'table'")
}

// Foreign reports whether the database is a file that another program has made.
// One in PostgreSQL is made beforehand, and may well hold an extension's tables.
func (tx *Tx) Foreign() bool {
	existing := tx.existingTables()
	return tx.db.Dialect == SQLite && len(existing) > 0 && !slices.Contains(existing, versions)
}

// TablesVersion returns the last migration that has been applied, or 0.
func (tx *Tx) TablesVersion() int64 {
	if !slices.Contains(tx.existingTables(), versions) {
		return 0
	}
	return value[int64](tx, "SELECT MAX(version_id) FROM "+versions)
}
