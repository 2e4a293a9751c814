package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
)

// partsFile lists the folders of the parts, while the server is stopped.
const partsFile = "parts.txt"

// writeFile replaces a file whole and durably, and leaves alone one that is right, which a full disk allows.
func writeFile(path string, content []byte) error {
	if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, content) {
		return nil
	}
	f, err := os.OpenFile(path+".new", os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// checkRoom finds a full disk. The server could not say so: its log is on that disk.
func checkRoom(dir string) error {
	path := filepath.Join(dir, "room")
	err := os.WriteFile(path, make([]byte, 1<<20), 0o600)
	_ = os.Remove(path)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return fmt.Errorf("the embedded ClickHouse cannot start until there is room in %s: %w", dir, syscall.ENOSPC)
	}
	return nil
}

var partName = regexp.MustCompile(`^[^_]+(_\d+){3,4}$`)

// listParts notes the parts of a server that has stopped. ClickHouse keeps no such list, so it would
// not miss a folder that fsck or a careless copy has taken away.
func listParts(dir string) error {
	paths, err := fs.Glob(os.DirFS(dir), "clickhouse/store/*/*/*")
	if err != nil {
		return err
	}
	var list bytes.Buffer
	for _, path := range paths {
		if partName.MatchString(filepath.Base(path)) {
			list.WriteString(path + "\n")
		}
	}
	return writeFile(filepath.Join(dir, partsFile), list.Bytes())
}

// markVanishedParts leaves for each listed part that is gone what ClickHouse leaves for a damaged one.
func markVanishedParts(dir string) error {
	list, err := os.ReadFile(filepath.Join(dir, partsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for path := range strings.FieldsSeq(string(list)) {
		if _, err := os.Stat(filepath.Join(dir, path)); errors.Is(err, fs.ErrNotExist) && filepath.IsLocal(path) {
			table, part := filepath.Split(path)
			if err := os.MkdirAll(filepath.Join(dir, table, "detached", "broken-on-start_"+part), 0o700); err != nil {
				return err
			}
		}
	}
	return os.Remove(filepath.Join(dir, partsFile))
}
