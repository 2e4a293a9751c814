package export

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/apdex-stream/apdex-stream/internal/source"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
)

// Steps is what to do in 1C to have files come.
const Steps = "in 1C, open Администрирование → Обслуживание → Оценка производительности → Настройки, tick «Выполнять экспорт», " +
	"and give this folder as «Локальный каталог экспорта»"

// mostSampled is how many of the newest files a check reads.
const mostSampled = 200

var errEnough = errors.New("the sample is complete")

// sample takes the first rows of some documents.
type sample struct {
	encoder *encoder
	events  feed.Events
	wanted  int
	current uuid.UUID
	seen    map[uuid.UUID]bool
}

func (s *sample) operation(e *element) error {
	s.current = e.id
	if !s.seen[e.id] {
		s.seen[e.id] = true
		s.encoder.operation(&s.events, sighting{ID: e.id, operation: e.operation})
	}
	return nil
}

func (s *sample) measurement(m *measurement) error {
	s.encoder.measurement(&s.events, s.current, m)
	s.wanted--
	if s.wanted <= 0 {
		return errEnough
	}
	return nil
}

// Sample returns the events of about n measurements of the newest files, and what was wrong with those.
func Sample(c Config, n int) (events [][]byte, _ []Failure, _ error) {
	files, err := newFinder(c.Paths, nil).look()
	events, failures := sampleOf(c, files, n)
	return events, failures, err
}

func sampleOf(c Config, files []file, n int) (_ [][]byte, failures []Failure) {
	slices.SortStableFunc(files, func(a, b file) int { return cmp.Compare(b.modified, a.modified) })
	s, p := &sample{encoder: newEncoder(c.Mapping), wanted: n, seen: map[uuid.UUID]bool{}}, newParser()
	for _, f := range files[:min(len(files), mostSampled)] {
		err := eachDocument(f.path(), func(d document) error {
			content, err := d.open()
			if err == nil {
				err = cmp.Or(p.parse(content, s), content.Close())
			}
			if err != nil && !errors.Is(err, errEnough) {
				failures = append(failures, Failure{d.name, err})
				return nil
			}
			return err
		})
		if errors.Is(err, errEnough) {
			break
		}
		if err != nil {
			failures = append(failures, Failure{f.path(), err})
		}
	}
	return s.events.All, failures
}

// Check reports on the folders and their newest files, and whether there are rows to look at.
func Check(r *source.Report, c Config) (readable bool) {
	files, err := newFinder(c.Paths, nil).look()
	if err != nil {
		r.Add(source.Problem, "folder", err.Error(), `correct onec_export's paths. A Windows service sees no mapped drive: write \\server\share, and let its account read there`)
		return false
	}
	if len(files) == 0 {
		r.Add(source.Warning, "folder", "there is no export file yet", Steps)
		return false
	}
	var runs arrivals
	for _, f := range files {
		runs.add(time.Unix(0, f.modified))
	}
	if age := time.Since(runs.newest()); age > cmp.Or(c.StaleAfter, runs.patience()) {
		r.Add(source.Warning, "folder", fmt.Sprintf("the newest of %d files is %s old, so the data is stale", len(files), source.Span(age)), Steps)
	} else {
		r.Pass("folder", "%d files, the newest %s old", len(files), source.Span(age))
	}
	events, failures := sampleOf(c, files, 10*trial)
	for _, failure := range failures[:min(len(failures), 5)] {
		r.Add(source.Warning, "files", failure.Error(), "unless it is being written, take it out of the folder; export its period from 1C again if it was an export")
	}
	return len(events) > 0
}
