package controlplane

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
)

// authorizer adds the headers that say who sends a request.
type authorizer func(*http.Request) error

// findCredentials looks where the cdp CLI does, in the same order. No error quotes a secret.
func findCredentials(access engine.Access, settings profile) (authorizer, error) {
	id, token := variable(access, "CDP_ACCESS_KEY_ID"), variable(access, "CDP_ACCESS_TOKEN")
	switch {
	case settings.explicit:
	case id != "":
		key := variable(access, "CDP_PRIVATE_KEY")
		if access.Isolated || key == "" {
			return signWith(id, key, "CDP_PRIVATE_KEY")
		}
		if text, err := document.ReadText(expand(access, key)); err == nil {
			return signWith(id, text, "the file that CDP_PRIVATE_KEY names")
		}
		return signWith(id, key, "CDP_PRIVATE_KEY, which names no readable file,")
	case token != "":
		return sendToken(token), nil
	}
	id, token = settings.secrets["cdp_access_key_id"], settings.secrets["cdp_access_token"]
	switch {
	case id != "":
		return signWith(id, settings.secrets["cdp_private_key"], "cdp_private_key of "+settings.source)
	case token != "":
		return sendToken(token), nil
	case settings.explicit || len(settings.secrets) > 0:
		return nil, fmt.Errorf("%s has neither cdp_access_key_id nor cdp_access_token", settings.source)
	case access.Isolated:
		return nil, fmt.Errorf("CDP is %w: give CDP_ACCESS_KEY_ID and CDP_PRIVATE_KEY, or CDP_ACCESS_TOKEN", engine.ErrNotConfigured)
	}
	return nil, fmt.Errorf("CDP is %w: set CDP_ACCESS_KEY_ID and CDP_PRIVATE_KEY, or put credentials under %s", engine.ErrNotConfigured, settings.source)
}

func sendToken(token string) authorizer {
	return func(request *http.Request) error {
		request.Header.Set("Authorization", token)
		return nil
	}
}

func signWith(id, keyText, source string) (authorizer, error) {
	if strings.TrimSpace(keyText) == "" {
		return nil, fmt.Errorf("there is a CDP access key id, but %s is empty", source)
	}
	key, err := parseKey(keyText)
	if err != nil {
		return nil, fmt.Errorf("%s %w", source, err)
	}
	method, hash := "ed25519v1", crypto.Hash(0)
	switch key.(type) {
	case *rsa.PrivateKey:
		method, hash = "rsav1", crypto.SHA256
	case *ecdsa.PrivateKey:
		method, hash = "ecdsav1", crypto.SHA512
	}
	parameters, err := json.Marshal(map[string]string{"access_key_id": id, "auth_method": method})
	return func(request *http.Request) error {
		date := time.Now().UTC().Format(http.TimeFormat)
		signed := strings.Join([]string{request.Method, request.Header.Get("Content-Type"), date, request.URL.EscapedPath(), method}, "\n")
		signature, err := crypto.SignMessage(key, rand.Reader, []byte(signed), hash)
		request.Header.Set("X-Altus-Date", date)
		request.Header.Set("X-Altus-Auth", base64.URLEncoding.EncodeToString(parameters)+"."+base64.URLEncoding.EncodeToString(signature))
		return err
	}, err
}

func parseKey(text string) (crypto.Signer, error) {
	// The credentials file has a backslash and n for each line break, and indents a continued line.
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(text, `\n`, "\n")) {
		lines = append(lines, strings.TrimSpace(line))
	}
	text = strings.Join(lines, "\n")
	if seed, err := base64.StdEncoding.DecodeString(text); err == nil && len(seed) == ed25519.SeedSize {
		return ed25519.NewKeyFromSeed(seed), nil
	}
	if block, _ := pem.Decode([]byte(text)); block != nil {
		key, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		if signer, signs := key.(crypto.Signer); signs {
			return signer, nil
		}
	}
	return nil, errors.New("holds neither a 44-character Ed25519 key nor an unencrypted PKCS#8 key in PEM")
}

func isPEM(text string) bool { return strings.Contains(text, "-----BEGIN ") }
