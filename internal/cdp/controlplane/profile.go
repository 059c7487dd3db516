package controlplane

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/billet/billet/internal/diag"
	"github.com/billet/billet/internal/document"
	"github.com/billet/billet/internal/engine"
)

// profile is one profile of the two files in ~/.cdp.
type profile struct {
	// explicit is set if the spec or a flag named it. Keys in the environment then do not count.
	explicit bool
	// values come from both files, and secrets from the credentials file alone.
	values, secrets map[string]string
	// source names where the secrets come from, for errors.
	source string
}

func loadProfile(access engine.Access, name string) (profile, error) {
	if access.Isolated {
		// A stand-in, whose address is one that can never resolve, answers for every profile.
		if name != "" && !strings.HasSuffix(variable(access, "CDP_ENDPOINT_URL"), ".invalid") {
			return profile{}, fmt.Errorf("profile %q cannot be used here, where ~/.cdp is not read", name)
		}
		return profile{}, nil
	}
	explicit := name != ""
	name = cmp.Or(name, variable(access, "CDP_DEFAULT_PROFILE"), variable(access, "CDP_PROFILE"), "default")
	configPath := expand(access, cmp.Or(variable(access, "CDP_CONFIG_FILE"), "~/.cdp/config"))
	credentialsPath := expand(access, cmp.Or(variable(access, "CDP_SHARED_CREDENTIALS_FILE"), "~/.cdp/credentials"))
	config, configErr := readSections(configPath, "profile ")
	credentials, credentialsErr := readSections(credentialsPath, "")
	if err := errors.Join(configErr, credentialsErr); err != nil {
		return profile{}, err
	}
	if name != "default" && config[name] == nil && credentials[name] == nil {
		known := slices.Concat(slices.Sorted(maps.Keys(credentials)), slices.Sorted(maps.Keys(config)))
		return profile{}, fmt.Errorf("the CDP profile %q is in neither %s nor %s%s", name, credentialsPath, configPath, diag.DidYouMean(name, known))
	}
	values := map[string]string{}
	maps.Copy(values, config[name])
	maps.Copy(values, credentials[name])
	return profile{explicit, values, credentials[name], fmt.Sprintf("[%s] in %s", name, credentialsPath)}, nil
}

// headers reads request_headers, which is written a=b,c=d.
func (p profile) headers() http.Header {
	headers := http.Header{}
	for pair := range strings.SplitSeq(p.values["request_headers"], ",") {
		if name, value, found := strings.Cut(pair, "="); found {
			headers.Set(strings.TrimSpace(name), strings.TrimSpace(value))
		}
	}
	return headers
}

// readSections returns the profiles of an INI file, in which all but "default" have prefix before their name.
func readSections(path, prefix string) (map[string]map[string]string, error) {
	text, err := document.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// An indented line continues a value, unless it is blank, a section, a comment or a key (every key has an underscore).
	text = regexp.MustCompile(`(?m)^[ \t]+($|\[|[#;]|[A-Za-z]+_\w+[ \t]*[=:])`).ReplaceAllString(strings.ReplaceAll(text, "\r", "\n"), "$1")
	file, err := ini.LoadSources(ini.LoadOptions{
		InsensitiveKeys: true, AllowPythonMultilineValues: true, SpaceBeforeInlineComment: true, IgnoreContinuation: true,
		AllowShadows: true, ReaderBufferSize: len(text) + 1,
	}, []byte(text))
	if err != nil {
		return nil, syntaxError(path, text, err)
	}
	sections := map[string]map[string]string{}
	for _, section := range file.Sections() {
		name, prefixed := strings.CutPrefix(strings.TrimSpace(section.Name()), prefix)
		if !prefixed && name != "default" {
			continue
		}
		for _, key := range section.Keys() {
			if len(key.ValueWithShadows()) > 1 {
				return nil, fmt.Errorf("%s: [%s] has two values for %s", path, section.Name(), key.Name())
			}
		}
		sections[strings.Trim(name, ` "'`)] = section.KeysHash()
	}
	return sections, nil
}

// syntaxError names the line and leaves out the parser's message, which quotes it: it may be part of a key.
func syntaxError(path, text string, err error) error {
	const advice = `expected [profile] or key = value; write a PEM key on one line, with \n for each line break`
	for number, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line != "" && strings.HasSuffix(strings.TrimSpace(err.Error()), ": "+line) {
			return fmt.Errorf("%s: %s", diag.Pos{File: path, Line: number + 1, Column: 1}, advice)
		}
	}
	return fmt.Errorf("%s: %s", path, advice)
}

// expand fills in ~ and $VARIABLE.
func expand(access engine.Access, path string) string {
	path = os.Expand(path, access.Getenv)
	if rest, found := strings.CutPrefix(path, "~/"); found {
		return cmp.Or(access.Getenv("HOME"), access.Getenv("USERPROFILE"), "~") + "/" + rest
	}
	return path
}
