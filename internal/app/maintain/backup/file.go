// Package backup copies a whole store to a file while pipelines write to it, and back into any ClickHouse.
//
// The file is a tar archive in one zstd frame, whose checksum covers all of it. It holds manifest.json,
// then each table's rows as RowBinary in pieces named rows/N, where N is the table's place in the manifest.
package backup

import (
	"archive/tar"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/apdex-stream/apdex-stream/internal/store/doubt"
)

const (
	format       = 1
	manifestName = "manifest.json"
	pieceName    = "rows/%d"
	// pieceSize is the size at which a piece ends, and so about all that is held in memory.
	pieceSize = 8 << 20
	// largestPiece bounds what a damaged header can make a reader hold.
	largestPiece = 1 << 30
)

// ErrDamaged marks a file that is not a whole backup.
var ErrDamaged = errors.New("is damaged, cut short, or not a backup of apdex-stream")

// Manifest says what a backup holds.
type Manifest struct {
	Format   int       `json:"apdex_stream_backup"`
	TakenAt  time.Time `json:"taken_at"`
	Database string    `json:"database"`
	Objects  []Object  `json:"objects"`
	// Doubts are those that the server's own state gave, which no table carries.
	Doubts []doubt.Doubt `json:"doubts"`
}

// Progress is told how much of the work is done, in any unit.
type Progress func(done, total int64)

type writer struct {
	compressor *zstd.Encoder
	archive    *tar.Writer
}

func newWriter(w io.Writer) (*writer, error) {
	compressor, err := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
	return &writer{compressor, tar.NewWriter(compressor)}, err
}

func (w *writer) add(name string, content []byte) error {
	if err := w.archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(content)), ModTime: time.Now()}); err != nil {
		return err
	}
	_, err := w.archive.Write(content)
	return err
}

func (w *writer) close() error { return errors.Join(w.archive.Close(), w.compressor.Close()) }

// errEnough is a visitor's way to end a reading early.
var errEnough = errors.New("enough")

// read passes each piece of a backup to visit. Only an end with no error proves the file whole.
func read(ctx context.Context, path string, progress Progress, visit func(Object, []byte) error) (m Manifest, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return m, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return m, err
	}
	damaged := func(cause error) error { return fmt.Errorf("%s %w (%w)", path, ErrDamaged, cause) }
	stream, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(16<<20))
	if err != nil {
		return m, err
	}
	defer stream.Close()
	archive := tar.NewReader(stream)
	if m, err = readManifest(archive); err != nil {
		return m, damaged(err)
	}
	if m.Format > format {
		return m, fmt.Errorf("%s was written by a newer release of apdex-stream: upgrade the program", path)
	}
	for ctx.Err() == nil {
		object, piece, err := readPiece(archive, m)
		if errors.Is(err, errEnough) {
			// The checksum is at the very end.
			if _, err := io.Copy(io.Discard, stream); err != nil {
				return m, damaged(err)
			}
			return m, nil
		} else if err != nil {
			return m, damaged(err)
		}
		if err := visit(object, piece); err != nil {
			return m, err
		}
		at, _ := file.Seek(0, io.SeekCurrent) // only to show
		progress(at, info.Size())
	}
	return m, ctx.Err()
}

func readManifest(archive *tar.Reader) (m Manifest, _ error) {
	header, err := archive.Next()
	if err == nil && header.Name == manifestName && header.Size <= largestPiece {
		err = json.NewDecoder(archive).Decode(&m)
	}
	if err == nil && m.Format == 0 {
		err = errors.New("it has no manifest")
	}
	return m, err
}

func readPiece(archive *tar.Reader, m Manifest) (Object, []byte, error) {
	header, err := archive.Next()
	if errors.Is(err, io.EOF) {
		return Object{}, nil, errEnough
	} else if err != nil {
		return Object{}, nil, err
	}
	var n uint
	if _, err := fmt.Sscanf(header.Name, pieceName, &n); err != nil || n >= uint(len(m.Objects)) || header.Size > largestPiece {
		return Object{}, nil, errors.New("it has an unknown entry")
	}
	piece := make([]byte, header.Size)
	_, err = io.ReadFull(archive, piece)
	return m.Objects[n], piece, err
}
