package export

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
)

// A network share sends no events, and 1C never deletes a file. So while there are few files, each look
// reads the size and time of all. Beyond that a look reads only a folder's own time. It lists the names
// when that has changed, or now and then in case a share hides the change, and asks only about new
// ones. Each of these steps waits for a multiple of the time that it last took.
const (
	fewFiles = 2000

	listPauses                   = 10
	unaskedList, unaskedPauses   = 30 * time.Second, 100
	thoroughList, thoroughPauses = 10 * time.Minute, 300
)

// file is a file that may be an export.
type file struct {
	dir, name string
	size      int64
	modified  int64
}

func (f file) path() string { return filepath.Join(f.dir, f.name) }

func (f file) id() uint64 { return idOf(xxhash.Sum64String(f.dir), f.name) }

func idOf(dir uint64, name string) uint64 { return 31*dir + xxhash.Sum64String(name) }

// stamp changes when the file does.
func (f file) stamp() uint64 { return 1_000_003*uint64(f.size) + uint64(f.modified) }

func fileOf(dir string, info fs.FileInfo) file {
	return file{dir, info.Name(), info.Size(), info.ModTime().UnixNano()}
}

// listing is what is remembered of a folder.
type listing struct {
	modified time.Time
	// settled says that it has been listed twice with that time, whose clock may be coarse.
	settled                     bool
	notBefore, unasked, recheck time.Time
	files                       int
	folders                     []string
}

// finder looks for files that are not known.
type finder struct {
	paths []string
	// known has the stamp of each stored file, by id.
	known    map[uint64]uint64
	listings map[string]*listing
	files    int
	// arrivals are the times of the latest known files.
	arrivals arrivals
}

func newFinder(paths []string, known map[uint64]uint64) *finder {
	return &finder{paths: paths, known: known, listings: map[string]*listing{}}
}

// look returns new and changed files in order of name. With an error for some paths it still returns the others'.
func (f *finder) look() (found []file, _ error) {
	few := f.files <= fewFiles
	f.files = 0
	var problems []error
	for _, given := range f.paths {
		matches := []string{given}
		// No shell expands a pattern on Windows, or in a pipeline file.
		if _, err := os.Stat(given); err != nil {
			if globbed, _ := filepath.Glob(given); len(globbed) > 0 {
				matches = globbed
			}
		}
		for _, match := range matches {
			problems = append(problems, f.visit(match, few, &found))
		}
	}
	slices.SortFunc(found, func(a, b file) int { return cmp.Or(strings.Compare(a.dir, b.dir), strings.Compare(a.name, b.name)) })
	return slices.Compact(found), errors.Join(problems...)
}

func (f *finder) visit(path string, few bool, found *[]file) error {
	path, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("there is no file or folder %s", path)
	case err != nil:
		return err
	case info.Mode().IsRegular():
		f.consider(fileOf(filepath.Dir(path), info), found)
		return nil
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a folder: save what it gives to a file", path)
	}
	l := f.listings[path]
	if l == nil {
		l = &listing{}
		f.listings[path] = l
	}
	now, unchanged := time.Now(), info.ModTime().Equal(l.modified)
	if few || now.After(l.unasked) || (!unchanged || !l.settled) && now.After(l.notBefore) {
		if err := f.list(path, l, few || now.After(l.recheck), found); err != nil {
			return err
		}
		l.modified, l.settled = info.ModTime(), unchanged
	}
	f.files += l.files
	var problems []error
	for _, name := range l.folders {
		problems = append(problems, f.visit(filepath.Join(path, name), few, found))
	}
	return errors.Join(problems...)
}

func (f *finder) list(path string, l *listing, thorough bool, found *[]file) error {
	began := time.Now()
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	l.files, l.folders = 0, nil
	for hash := xxhash.Sum64String(path); err == nil; {
		var entries []fs.DirEntry
		entries, err = dir.ReadDir(4096)
		l.files += len(entries)
		for _, entry := range entries {
			name := entry.Name()
			if entry.IsDir() && !systemFolder(name) {
				l.folders = append(l.folders, name)
			}
			if _, known := f.known[idOf(hash, name)]; known && !thorough || entry.IsDir() || !wanted(name) {
				continue
			}
			if info, ok := regular(path, entry); ok {
				f.consider(fileOf(path, info), found)
			}
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	took, now := time.Since(began), time.Now()
	if thorough {
		l.recheck = now.Add(max(thoroughList, thoroughPauses*took))
		took /= 10 // The names alone take about that.
	}
	l.notBefore, l.unasked = now.Add(listPauses*took), now.Add(max(unaskedList, unaskedPauses*took))
	return nil
}

// systemFolder reports whether a folder is one that disks and shares keep for themselves.
func systemFolder(name string) bool {
	return strings.ContainsAny(name[:1], ".$") || name == "System Volume Information" || name == "lost+found"
}

// regular follows a link. A file that has gone meanwhile is no failure.
func regular(dir string, entry fs.DirEntry) (fs.FileInfo, bool) {
	info, err := entry.Info()
	if err == nil && !info.Mode().IsRegular() {
		info, err = os.Stat(filepath.Join(dir, entry.Name()))
	}
	return info, err == nil && info.Mode().IsRegular()
}

func (f *finder) consider(candidate file, found *[]file) {
	if stamp, known := f.known[candidate.id()]; known && stamp == candidate.stamp() {
		f.arrivals.add(time.Unix(0, candidate.modified))
	} else {
		*found = append(*found, candidate)
	}
}

// arrivals are the times of 1C's latest runs, oldest first. Files of one minute count as one run.
type arrivals []time.Time

func (a *arrivals) add(t time.Time) {
	const kept = 9
	if t.After(time.Now().Add(time.Hour)) { // It would hide every later silence.
		return
	}
	at, sameRun := slices.BinarySearchFunc(*a, t, func(run, t time.Time) int { return cmp.Compare(run.Unix()/60, t.Unix()/60) })
	if !sameRun {
		*a = slices.Insert(*a, at, t)
	} else if t.After((*a)[at]) {
		(*a)[at] = t
	}
	*a = slices.Delete(*a, 0, max(0, len(*a)-kept))
}

func (a arrivals) newest() time.Time {
	if len(a) == 0 {
		return time.Time{}
	}
	return a[len(a)-1]
}

// patience is how long a silence may last: three times the usual pause between runs.
func (a arrivals) patience() time.Duration {
	const unknown, least = time.Hour, 10 * time.Minute
	if len(a) < 3 {
		return unknown
	}
	var pauses []time.Duration
	for i := range a[1:] {
		pauses = append(pauses, a[i+1].Sub(a[i]))
	}
	slices.Sort(pauses)
	return max(least, 3*pauses[(len(pauses)-1)/2])
}
