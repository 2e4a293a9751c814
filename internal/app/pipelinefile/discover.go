package pipelinefile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
)

// Location is a pipeline file that Discover found.
type Location struct {
	// Name is the path below the folder that was searched, with no extension and with _ for /.
	Name string
	Path string
}

// Is reports whether path leads to the same file.
func (l Location) Is(path string) bool {
	ours, errOurs := os.Stat(l.Path)
	other, errOther := os.Stat(path)
	return errOurs == nil && errOther == nil && os.SameFile(ours, other)
}

// Discover lists the pipeline files among files, folders and glob patterns. It leaves out unit
// tests, and in folders all hidden entries, such as editors' and Kubernetes' own copies.
func Discover(paths ...string) ([]Location, error) {
	var found []Location
	seen := map[string]bool{}
	for _, pattern := range paths {
		matches, err := expand(pattern)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			locations, err := search(match, "", true)
			if err != nil {
				return nil, err
			}
			for _, l := range locations {
				if absolute, _ := filepath.Abs(l.Path); !seen[absolute] {
					seen[absolute] = true
					found = append(found, l)
				}
			}
		}
	}
	return found, nil
}

// IsTest reports whether path holds a pipeline's unit tests.
func IsTest(path string) bool {
	return strings.HasSuffix(strings.TrimSuffix(path, filepath.Ext(path)), "_benthos_test")
}

// expand resolves a pattern, since Windows shells do not, and Benthos's folder/... form.
func expand(pattern string) ([]string, error) {
	pattern = filepath.Clean(strings.TrimSuffix(pattern, "..."))
	_, err := os.Stat(pattern)
	if err == nil {
		return []string{pattern}, nil
	}
	if strings.ContainsAny(pattern, "*?[") {
		return filepath.Glob(pattern)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w", pattern, fs.ErrNotExist)
	}
	return nil, err
}

func search(path, prefix string, named bool) ([]Location, error) {
	base := filepath.Base(path)
	// A link to a folder is followed only when it was named: it could lead back to its parent.
	stat := os.Lstat
	if named {
		stat = os.Stat
	}
	if info, err := stat(path); err != nil || !info.IsDir() {
		extension := filepath.Ext(base)
		if IsTest(path) || !named && !slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(extension)) {
			return nil, nil
		}
		return []Location{{Name: prefix + strings.TrimSuffix(base, extension), Path: path}}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	if !named {
		prefix += base + "_"
	}
	var found []Location
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		below, err := search(filepath.Join(path, entry.Name()), prefix, false)
		if err != nil {
			return nil, err
		}
		found = append(found, below...)
	}
	return found, nil
}

// CheckInputFiles reports the paths of a `file` input that do not exist. Benthos would pass over
// them, or try to open them for ever.
func (f *File) CheckInputFiles() error {
	input := f.Input()
	if input.Name != "file" {
		return nil
	}
	var problems []error
	for _, n := range yamlfile.Items(yamlfile.Get(input.Config, "paths")) {
		if _, err := os.Stat(n.Value); err != nil && !strings.ContainsAny(n.Value, "*?[") {
			problems = append(problems, f.Problem(n, "cannot read the input: %v", err))
		}
	}
	return errors.Join(problems...)
}
