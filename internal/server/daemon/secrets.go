package daemon

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/billet/billet/internal/server/lease"
	"github.com/billet/billet/internal/server/store"
)

const adminTokenVariable = "BILLET_ADMIN_TOKEN"

// The files of the secrets folder.
const (
	adminTokenFile = "admin-token"
	keyFile        = "key"
	serialFile     = "serial"
)

const keyBytes = 32

// secrets is the folder of what must not be in the database.
type secrets string

func (s secrets) path(name string) string { return filepath.Join(string(s), name) }

// read returns "" for a file that does not exist.
func (s secrets) read(name string) (string, error) {
	data, err := os.ReadFile(s.path(name))
	return strings.TrimSpace(string(data)), ignore(err, fs.ErrNotExist)
}

func (s secrets) write(name, text string) error {
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	return writePrivate(s.path(name), func(file io.Writer) error {
		_, err := fmt.Fprintln(file, text)
		return err
	})
}

func (s secrets) setAdminToken(ctx context.Context, manager *lease.Manager) (err error) {
	token := strings.Join(strings.Fields(os.Getenv(adminTokenVariable)), " ")
	if token != "" {
		if len(token) < 16 {
			manager.Log.Warn(adminTokenVariable + " is short enough to be guessed")
		}
		return manager.SetAdminToken(ctx, token, nil)
	}
	if token, err = s.read(adminTokenFile); err != nil {
		return err
	}
	err = manager.SetAdminToken(ctx, token, func() (string, error) {
		token = lease.NewTokenText()
		return token, s.write(adminTokenFile, token)
	})
	if token != "" {
		manager.Log.Info("the superadministrator's token is in a file", "path", s.path(adminTokenFile))
	} else {
		manager.Log.Info("the superadministrator's token is as it was; if it is lost, start with a new one in " + adminTokenVariable)
	}
	return err
}

// key returns nil if there is none.
func (s secrets) key() ([]byte, error) {
	text, err := s.read(keyFile)
	if err != nil || text == "" {
		return nil, err
	}
	key, err := hex.DecodeString(text)
	if err != nil || len(key) != keyBytes {
		return nil, fmt.Errorf("%s must hold %d hexadecimal digits", s.path(keyFile), 2*keyBytes)
	}
	return key, nil
}

// keepKey never overwrites another key, which some database may depend on.
func (s secrets) keepKey(key []byte) error {
	switch old, err := s.key(); {
	case err != nil || bytes.Equal(old, key):
		return err
	case old != nil:
		return fmt.Errorf("%s holds another key; move it away, or choose another folder with --secrets", s.path(keyFile))
	}
	return s.write(keyFile, hex.EncodeToString(key))
}

// equip adds what real hardware needs. It makes a key only for a new database.
func (s secrets) equip(ctx context.Context, options *lease.Options) error {
	// Replicas that share the folder take turns here, and so agree on one key.
	err := options.DB.Write(ctx, func(tx *store.Tx) (err error) {
		if options.Key, err = s.key(); err != nil || options.Key != nil || lease.Used(tx) {
			return err
		}
		options.Key = make([]byte, keyBytes)
		rand.Read(options.Key)
		return s.keepKey(options.Key)
	})
	if err != nil {
		return err
	}
	options.Witness, err = s.witness()
	return err
}

func (s secrets) explain(err error) error {
	if errors.Is(err, lease.ErrWrongKey) {
		return fmt.Errorf("%s is missing, or %w; give with --secrets the folder that has that key, or restore a backup", s.path(keyFile), err)
	}
	return err
}
