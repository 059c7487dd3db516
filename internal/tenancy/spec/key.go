package spec

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"
	"unicode"
)

// maxKeyBytes holds a 16,384-bit RSA key twice over.
const maxKeyBytes = 8 << 10

var errUndecodable = errors.New("the key does not decode, so nobody could log in with it; the simulator takes it, but real hardware refuses it")

// tidyKey drops the line break that ends a heredoc or a YAML block, and makes plain the no-break
// spaces of a key copied from a web page or a mail, at which SSH would not split it.
func tidyKey(line string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return r
	}, strings.TrimSpace(line))
}

// checkKey never quotes the text, which may be a private key pasted by mistake.
func checkKey(line string) error {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
	words := strings.Fields(line)
	switch {
	case strings.Contains(line, "PRIVATE KEY"):
		return errors.New("this is a private key; give the line in the .pub file beside it")
	case len(line) > maxKeyBytes:
		return errors.New("is longer than the limit of 8 KiB")
	case strings.ContainsFunc(line, func(r rune) bool { return r != '\t' && !unicode.IsGraphic(r) }):
		return errors.New("must be one line, with no control characters")
	case len(words) < 2 || keyFields(words[0]) == 0 || strings.Trim(words[1], alphabet) != "":
		return errors.New(`must be an SSH public key: its type, the key and perhaps a comment, as in "ssh-ed25519 AAAAC3... me@host"`)
	case !decodes(words[0], words[1]):
		return errUndecodable
	}
	return nil
}

// keyFields returns how many fields a public key of this type has, or 0 if OpenSSH has no such type.
func keyFields(keyType string) int {
	switch keyType {
	case "ssh-ed25519":
		return 2
	case "ssh-rsa", "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp521", "sk-ssh-ed25519@openssh.com":
		return 3
	case "sk-ecdsa-sha2-nistp256@openssh.com":
		return 4
	}
	return 0
}

// decodes checks the framing of RFC 4253: fields that each start with their length, the first being the type.
func decodes(keyType, encoded string) bool {
	rest, err := base64.StdEncoding.DecodeString(encoded)
	var fields []string
	for len(rest) >= 4 && int64(binary.BigEndian.Uint32(rest)) <= int64(len(rest)-4) {
		end := 4 + int(binary.BigEndian.Uint32(rest))
		fields, rest = append(fields, string(rest[4:end])), rest[end:]
	}
	return err == nil && len(rest) == 0 && len(fields) == keyFields(keyType) && fields[0] == keyType
}

// BareKey returns a key without its comment.
func BareKey(line string) string {
	words := strings.Fields(line)
	return strings.Join(words[:min(len(words), 2)], " ")
}
