package manifest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/billet/billet/api/v1"
	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
)

// ReadSecret reads {env: NAME} or {file: PATH}. A relative path starts at the folder of the
// manifest at pos, and the line break that editors put at the end of a file is dropped.
func ReadSecret(source v1.SecretSource, pos diag.Pos) (string, error) {
	switch {
	case source.Env != "":
		if value := os.Getenv(source.Env); value != "" {
			return value, nil
		}
		return "", fmt.Errorf("the environment variable %s is not set", source.Env)
	case source.File == "":
		return "", errors.New("only the operator reads secretKeyRef; use {env: NAME} or {file: PATH}")
	}
	path := source.File
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(pos.File), path)
	}
	text, err := document.ReadText(path)
	value := strings.TrimRight(text, "\n")
	if value == "" && err == nil {
		return "", fmt.Errorf("%s is empty", path)
	}
	return value, err
}
