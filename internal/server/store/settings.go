package store

// Setting returns a fact about the database itself, or "".
func (tx *Tx) Setting(name string) string {
	return value[string](tx, "SELECT value FROM settings WHERE name = $1", name)
}

// SaveSetting stores a fact about the database itself.
func (tx *Tx) SaveSetting(name, value string) {
	tx.exec("INSERT INTO settings VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2", name, value)
}
