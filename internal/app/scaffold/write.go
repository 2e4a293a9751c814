package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// File is a file to write.
type File struct {
	// Path is relative, with forward slashes.
	Path    string
	Content string
	// Shared marks a file of all domains: one that is there is kept, whatever it holds.
	Shared bool
}

// Write writes the project's files and its secrets, and returns a line about each file.
func (p Project) Write(schema []byte) (string, error) {
	files, err := p.Files(schema)
	if err != nil {
		return "", err
	}
	written, kept, err := Write(p.Dir, files)
	if err == nil {
		err = p.SaveSecrets()
	}
	var said strings.Builder
	for _, path := range written {
		if err != nil { // Scripts for a password that was not saved would block the next run.
			err = errors.Join(err, os.Remove(path))
		}
		said.WriteString("Wrote " + path + "\n")
	}
	for _, path := range kept {
		said.WriteString("Kept  " + path + "\n")
	}
	return said.String(), err
}

// Write creates the files that are missing under dir, and returns their paths and those of the files
// kept. It replaces nothing: if one of the domain's own files exists and differs, it writes none.
func Write(dir string, files []File) (written, kept []string, err error) {
	var missing []File
	var conflicts []string
	for _, f := range files {
		f.Path = filepath.Join(dir, filepath.FromSlash(f.Path))
		existing, err := os.ReadFile(f.Path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, f)
		case err != nil:
			return nil, nil, err
		case f.Shared || plain(string(existing)) == plain(f.Content):
			kept = append(kept, f.Path)
		default:
			conflicts = append(conflicts, f.Path)
		}
	}
	if len(conflicts) > 0 {
		return nil, nil, fmt.Errorf("nothing was written, because these exist and differ from what init would write:\n  %s\n"+
			"Delete them, or choose another --domain, or write elsewhere with --dir and compare", strings.Join(conflicts, "\n  "))
	}
	for _, f := range missing {
		if err := create(f); err != nil {
			return written, kept, err
		}
		written = append(written, f.Path)
	}
	return written, kept, nil
}

// plain undoes what an editor or git may do to a file on Windows.
func plain(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

func create(f File) error {
	if err := os.MkdirAll(filepath.Dir(f.Path), 0o755); err != nil {
		return err
	}
	out, err := os.OpenFile(f.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = out.WriteString(f.Content)
	if err = errors.Join(err, out.Close()); err != nil {
		// Half a file would block the next run.
		return errors.Join(err, os.Remove(f.Path))
	}
	return nil
}
