package sandbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/gofrs/flock"

	"github.com/billet/billet/internal/sandbox/standin"
)

const (
	// header is a journal's first line, and gives the version of its format.
	header = `{"billet-sandbox":1}` + "\n"
	// slack is how many more changes than rows a small journal may hold before it is rewritten.
	slack = 1000
)

// journal keeps a stand-in's store in a file that processes share. Each line after the header is the
// changes of one request, so a request costs only what it changed, and counts wholly or not at all.
type journal struct {
	path  string
	store *standin.Store
	lock  *flock.Flock

	mutex sync.Mutex
	file  *os.File
	// read is how many bytes of the file are in the store, and changes how many changes those were.
	read    int64
	changes int
}

func newJournal(path string, store *standin.Store) *journal {
	return &journal{path: path, store: store, lock: flock.New(path + ".lock")}
}

// transact runs work on the latest state, alone among all processes, and saves what it changes.
func (j *journal) transact(work func()) (err error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if err := j.lock.Lock(); err != nil {
		return err
	}
	defer func() {
		if err = errors.Join(err, j.lock.Unlock()); err != nil {
			// The store and the file may now differ, so the next request starts from the file.
			_ = j.release()
			err = fmt.Errorf("sandbox file %s: %w", j.path, err)
		}
	}()
	if err := j.catchUp(); err != nil {
		return err
	}
	work()
	changes, err := j.store.TakeChanges()
	if err != nil || len(changes) == 0 {
		return err
	}
	if j.changes > 2*j.store.Rows()+slack {
		return j.compact()
	}
	return j.append(changes)
}

// catchUp applies what other processes have written.
func (j *journal) catchUp() error {
	size, err := j.open()
	if err != nil || size == j.read {
		return err
	}
	unread, err := io.ReadAll(io.NewSectionReader(j.file, j.read, size-j.read))
	if err != nil {
		return err
	}
	for line := range bytes.Lines(unread) {
		var changes []standin.Change
		switch {
		case !bytes.HasSuffix(line, []byte("\n")):
			// Its writer was killed, and never sent the reply.
			return j.file.Truncate(j.read)
		case j.read > 0:
			if err = json.Unmarshal(line, &changes); err == nil {
				err = j.store.Apply(changes)
			}
		case string(line) != header:
			err = errors.New("it is not in a format that this release knows")
		}
		if err != nil {
			return fmt.Errorf("%w; delete it to start again", err)
		}
		j.read, j.changes = j.read+int64(len(line)), j.changes+len(changes)
	}
	return nil
}

// open returns the size of the file, and starts again from an empty store if the file is not the one last read.
func (j *journal) open() (int64, error) {
	if current, err := os.Stat(j.path); err == nil && j.file != nil {
		if held, err := j.file.Stat(); err == nil && os.SameFile(current, held) && held.Size() >= j.read {
			return held.Size(), nil
		}
	}
	_ = j.release()
	file, err := os.OpenFile(j.path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	j.file, j.read, j.changes = file, 0, 0
	j.store.Reset()
	return file.Seek(0, io.SeekEnd)
}

func (j *journal) append(changes []standin.Change) error {
	var text bytes.Buffer
	if j.read == 0 {
		text.WriteString(header)
	}
	if err := json.NewEncoder(&text).Encode(changes); err != nil {
		return err
	}
	written, err := j.file.WriteAt(text.Bytes(), j.read)
	j.read, j.changes = j.read+int64(written), j.changes+len(changes)
	return err
}

// compact swaps the file for one that holds each row once.
func (j *journal) compact() error {
	rows, err := j.store.Snapshot()
	if err != nil {
		return err
	}
	_ = j.release()
	if j.file, err = os.OpenFile(j.path+".new", os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
		return err
	}
	j.read, j.changes = 0, 0
	if err := j.append(rows); err != nil {
		return err
	}
	return os.Rename(j.path+".new", j.path)
}

func (j *journal) release() error {
	file := j.file
	if j.file = nil; file == nil {
		return nil
	}
	return file.Close()
}

func (j *journal) close() error {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.release()
}
