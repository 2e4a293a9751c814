package discover

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/onec/brace"
)

// maxFile bounds an inflated file. DBNames of a large configuration is a few megabytes.
const maxFile = 128 << 20

// parseFile reads a row of Params or Config: plain text if it starts with a byte order mark,
// else raw deflate.
func parseFile(blob []byte) (brace.Node, error) {
	if !bytes.HasPrefix(blob, []byte("\ufeff")) {
		var err error
		if blob, err = io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(blob)), maxFile+1)); err != nil {
			return brace.Node{}, err
		}
		if len(blob) > maxFile {
			return brace.Node{}, fmt.Errorf("larger than %d MB", maxFile>>20)
		}
	}
	return brace.Parse(string(blob))
}

// dbNames maps a storage name in lower case, such as _inforg29771, _vt29543 or _fld29772, to the
// UUID of its metadata object. Entries outlive deleted objects, so only the database's own
// tables and columns are looked up in it.
type dbNames map[string]string

func parseDBNames(blob []byte) (dbNames, error) {
	root, err := parseFile(blob)
	if err != nil {
		return nil, err
	}
	names := dbNames{}
	for _, entry := range root.At(1).Items {
		if len(entry.Items) >= 3 {
			names[strings.ToLower("_"+entry.At(1).Text+entry.At(2).Text)] = strings.ToLower(entry.At(0).Text)
		}
	}
	if len(names) == 0 {
		return nil, errors.New("it has no entries")
	}
	return names, nil
}

// collectNames adds the name of every object in a descriptor to names, by UUID. The layout of a
// descriptor changes with the platform's version, but an object's header is always a list of
// two numbers and its UUID, followed by its name.
func collectNames(n brace.Node, names map[string]string) {
	for i, item := range n.Items {
		id, name := item.At(2).Text, n.At(i+1)
		if len(item.Items) == 3 && name.Kind == brace.Quoted && n.At(i+2).Kind == brace.List && uuid.Validate(id) == nil {
			// Cloned, or each name would keep its whole descriptor in memory.
			names[strings.Clone(strings.ToLower(id))] = strings.Clone(name.Text)
		}
		collectNames(item, names)
	}
}
