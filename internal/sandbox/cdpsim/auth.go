package cdpsim

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"
)

// The key that every stand-in accepts. It opens nothing else.
const (
	sandboxKeyID = "sandbox"
	sandboxSeed  = "billet sandbox: not a secret key"
	// Token is the access token that every stand-in accepts.
	Token = "Bearer sandbox"

	maxClockSkew = 5 * time.Minute
)

// Vars returns the variables that point billet at a stand-in.
func Vars(endpoint string) map[string]string {
	return map[string]string{
		"CDP_ENDPOINT_URL": endpoint, "CDP_ACCESS_KEY_ID": sandboxKeyID,
		"CDP_PRIVATE_KEY": base64.StdEncoding.EncodeToString([]byte(sandboxSeed)),
	}
}

func (s *Sim) authenticate(r *http.Request) *failure {
	date, err := http.ParseTime(r.Header.Get("X-Altus-Date"))
	if r.Header.Get("Authorization") == Token || (err == nil && time.Since(date).Abs() <= maxClockSkew && s.signed(r)) {
		return nil
	}
	return fail(http.StatusUnauthorized, "AUTHENTICATION_FAILURE", "The request has no valid signature or token")
}

func (s *Sim) signed(r *http.Request) bool {
	encodedParameters, encodedSignature, _ := strings.Cut(r.Header.Get("X-Altus-Auth"), ".")
	parametersJSON, parametersErr := base64.URLEncoding.DecodeString(encodedParameters)
	signature, signatureErr := base64.URLEncoding.DecodeString(encodedSignature)
	var parameters object
	if parametersErr != nil || signatureErr != nil || json.Unmarshal(parametersJSON, &parameters) != nil {
		return false
	}
	id, method := parameters.text("access_key_id"), parameters.text("auth_method")
	message := []byte(r.Method + "\n" + r.Header.Get("Content-Type") + "\n" + r.Header.Get("X-Altus-Date") + "\n" + r.URL.EscapedPath() + "\n" + method)
	key := s.Keys[id]
	if id == sandboxKeyID {
		key = ed25519.NewKeyFromSeed([]byte(sandboxSeed)).Public()
	}
	switch key := key.(type) {
	case ed25519.PublicKey:
		return method == "ed25519v1" && ed25519.Verify(key, message, signature)
	case *rsa.PublicKey:
		digest := sha256.Sum256(message)
		return method == "rsav1" && rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], signature) == nil
	case *ecdsa.PublicKey:
		digest := sha512.Sum512(message)
		return method == "ecdsav1" && ecdsa.VerifyASN1(key, digest[:], signature)
	}
	return false
}
