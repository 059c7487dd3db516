package database

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/billet/billet/internal/server/lease"
	"github.com/billet/billet/internal/server/store"
)

const backupFormat = "billet-server-backup/1"

// header is the first line of a backup, which is gzipped JSON. Each later line is a store.Row.
type header struct {
	Format string `json:"format"`
	// Tables is the version of the tables that the rows came from.
	Tables  int64     `json:"tables"`
	Created time.Time `json:"created"`
	Key     []byte    `json:"key"`
}

// Backup writes one snapshot of a database, which may be in use, and the key to its tenancies' secrets.
// It does not migrate, so a later release can back up what an earlier one is serving.
func Backup(ctx context.Context, db *store.DB, key []byte, to io.Writer) error {
	compressed := gzip.NewWriter(to)
	encoder := json.NewEncoder(compressed)
	err := db.Read(ctx, func(tx *store.Tx) error {
		if tx.TablesVersion() == 0 || !lease.Used(tx) {
			return errors.New("no server has ever used this database")
		}
		if err := lease.CheckKey(tx, key); err != nil {
			return err
		}
		if err := encoder.Encode(header{Format: backupFormat, Tables: tx.TablesVersion(), Created: time.Now().UTC(), Key: key}); err != nil {
			return err
		}
		tx.Dump(func(row store.Row) error { return encoder.Encode(row) })
		return nil
	})
	if err != nil {
		return err
	}
	return compressed.Close()
}

// Restore loads a backup, all or nothing, into a database that no server has used.
// Before it commits, it passes the backup's key, if there is one, to keep.
func Restore(ctx context.Context, db *store.DB, from io.Reader, keep func(key []byte) error) error {
	var head header
	uncompressed, err := gzip.NewReader(from)
	if err != nil {
		return errors.New("this is not a backup made by billet-server")
	}
	decoder := json.NewDecoder(uncompressed)
	decoder.UseNumber()
	if decoder.Decode(&head) != nil || head.Format != backupFormat {
		return errors.New("this is not a backup that this billet-server can read")
	}
	version, err := migrate(ctx, db, head.Tables)
	if err != nil {
		return err
	}
	err = db.Write(ctx, func(tx *store.Tx) error {
		switch {
		case version > head.Tables || lease.Used(tx):
			return errors.New("the database has been used; restore into a new one")
		case version < head.Tables:
			return errors.New("the backup is from a later billet-server")
		}
		if err := load(tx, decoder); err != nil {
			return fmt.Errorf("cannot load the backup: %w", err)
		}
		lease.MarkRestored(tx, "from a backup of "+head.Created.Format(time.RFC3339))
		if head.Key == nil {
			return nil
		}
		return keep(head.Key)
	})
	if err == nil {
		_, err = migrate(ctx, db, math.MaxInt64)
	}
	return err
}

// load reads to the very end, where gzip checks that nothing was lost or changed.
func load(tx *store.Tx, decoder *json.Decoder) error {
	for {
		var row store.Row
		err := decoder.Decode(&row)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for i, value := range row.Values {
			if number, is := value.(json.Number); is && err == nil {
				row.Values[i], err = number.Int64()
			}
		}
		if err == nil {
			err = tx.Load(row)
		}
		if err != nil {
			return err
		}
	}
}
