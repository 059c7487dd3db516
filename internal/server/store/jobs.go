package store

// JobTurn returns how many times a job has been taken, or 0 if it is gone.
func (tx *Tx) JobTurn(id string) int {
	return value[int](tx, "SELECT received FROM goqite WHERE id = $1", id)
}

// TakenJobs returns the IDs of a queue's jobs that some server has begun.
func (tx *Tx) TakenJobs(queue string) []string {
	return column[string](tx, "SELECT id FROM goqite WHERE queue = $1 AND received > 0", queue)
}

// CountJobs counts the jobs that are waiting or running.
func (tx *Tx) CountJobs() int { return value[int](tx, "SELECT COUNT(*) FROM goqite") }
