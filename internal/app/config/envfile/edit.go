package envfile

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
)

// Read returns a file's variables. A file that does not exist has none.
func Read(path string) (map[string]string, error) {
	variables := map[string]string{}
	if err := read(path, variables); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return variables, nil
}

// Set gives a variable a value in a file, and leaves its other lines and its permissions as they are.
// A new file is for its owner alone.
func Set(path, name, value string) error {
	content, err := yamlfile.ReadText(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if strings.Contains(value, "#") {
		value = "'" + value + "'"
	}
	var text strings.Builder
	wanted := name + "=" + value + "\n"
	for line := range strings.Lines(string(content)) {
		if match := assignment.FindStringSubmatch(strings.TrimSpace(line)); match != nil && match[1] == name {
			text.WriteString(wanted)
			wanted = ""
		} else {
			text.WriteString(strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	return os.WriteFile(path, []byte(text.String()+wanted), 0o600)
}
