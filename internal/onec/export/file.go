package export

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

const (
	maxFileBytes = 4 << 30
	// An export packs to between a 20th and a 50th. A zip of any size may hold freeBytes.
	maxExpansion = 250
	freeBytes    = 64 << 20
)

var errLargeFile = fmt.Errorf("it is over the limit of %d GB: export a shorter period, or lower «Замеров в пакете»", maxFileBytes>>30)

// document is a file, or an entry of a zip.
type document struct {
	name string
	// share is how many bytes of the file it takes.
	share, size int64
	open        func() (io.ReadCloser, error)
}

// wanted reports whether a name in a folder or a zip may be an export's.
func wanted(name string) bool {
	extension := path.Ext(name)
	return !strings.HasPrefix(name, "._") && (strings.EqualFold(extension, ".xml") || strings.EqualFold(extension, ".zip"))
}

// eachDocument passes a file to visit, or each of its entries if it is a zip.
func eachDocument(name string, visit func(document) error) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() > maxFileBytes {
		return errLargeFile
	}
	var magic [2]byte
	if _, err := file.ReadAt(magic[:], 0); err == nil && bytes.Equal(magic[:], []byte("PK")) {
		return eachEntry(name, file, info.Size(), visit)
	}
	return visit(document{name, info.Size(), info.Size(), func() (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(file, 0, info.Size())), nil
	}})
}

func eachEntry(name string, file io.ReaderAt, size int64, visit func(document) error) error {
	archive, err := zip.NewReader(file, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // Nothing is written under an entry's name.
		return fmt.Errorf("the zip is damaged, cut short or still being written: %w", err)
	}
	var (
		entries  []*zip.File
		unpacked uint64
	)
	for _, entry := range archive.File {
		if !wanted(path.Base(entry.Name)) {
			continue
		}
		// The zip package holds an entry to the size that it declares.
		entries, unpacked = append(entries, entry), unpacked+min(entry.UncompressedSize64, maxFileBytes)
	}
	switch {
	case len(entries) == 0:
		return fmt.Errorf("%w: the zip holds no .xml file", errForeign)
	case unpacked > max(freeBytes, maxExpansion*uint64(size)):
		return fmt.Errorf("the zip unpacks to over %d times its size, which is the limit: if it is an export, unpack it and give its folder", maxExpansion)
	}
	for _, entry := range entries {
		err := visit(document{name + ": " + entryName(entry), int64(entry.CompressedSize64), int64(entry.UncompressedSize64), func() (io.ReadCloser, error) {
			const encrypted = 1
			switch {
			case entry.UncompressedSize64 > maxFileBytes:
				return nil, errLargeFile
			case entry.Flags&encrypted != 0:
				return nil, errors.New("it has a password: unpack the zip and give its folder")
			case strings.EqualFold(path.Ext(entry.Name), ".zip"):
				return nil, errors.New("it is a zip within a zip: unpack the outer one and give its folder")
			}
			return entry.Open()
		}})
		if err != nil {
			return err
		}
	}
	return nil
}

// entryName reads a name that a Russian Windows has packed in its console's code page.
func entryName(entry *zip.File) string {
	if utf8.ValidString(entry.Name) {
		return entry.Name
	}
	name, _ := charmap.CodePage866.NewDecoder().String(entry.Name) // Every byte has a character.
	return name
}
