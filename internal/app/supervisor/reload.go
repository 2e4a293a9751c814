package supervisor

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
	"github.com/apdex-stream/apdex-stream/internal/app/pipelinefile"
	"github.com/apdex-stream/apdex-stream/internal/host"
)

// Files are polled: notifications miss network shares, and the links that Kubernetes swaps.
const watchInterval = 500 * time.Millisecond

// stamp changes when a file is saved. It is zero for a missing file.
type stamp struct{ size, modified int64 }

// view is the files at one moment.
type view struct {
	files  []pipelinefile.Location
	stamps map[string]stamp
}

func (v view) equal(other view) bool { return maps.Equal(v.stamps, other.stamps) }

func (s *Supervisor) look() (view, error) {
	// A path that has gone means that its pipelines were removed.
	paths := slices.DeleteFunc(slices.Clone(s.options.Paths), func(path string) bool {
		_, err := pipelinefile.Discover(path)
		return errors.Is(err, fs.ErrNotExist)
	})
	files, err := pipelinefile.Discover(paths...)
	files = slices.DeleteFunc(files, func(l pipelinefile.Location) bool { return !s.options.Loader.Alone && l.Is(s.options.Settings.Path) })
	v := view{files: files, stamps: map[string]stamp{}}
	watched := s.options.Loader.Inputs()
	for _, file := range files {
		watched = append(watched, file.Path)
	}
	for _, path := range watched {
		v.stamps[path] = stamp{}
		if info, err := os.Stat(path); err == nil {
			v.stamps[path] = stamp{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return v, err
}

// apply makes the running pipelines those of the view.
func (s *Supervisor) apply(v view, retryFailed bool) {
	versions := s.read(v)
	s.refuseConflicts(versions)

	next := map[string]*pipeline{}
	var fresh []*pipeline
	for _, version := range versions {
		old := s.pipelines[version.Name]
		if old != nil && s.keeps(old, version, retryFailed) {
			next[version.Name] = old
			continue
		}
		next[version.Name] = newPipeline(version)
		fresh = append(fresh, next[version.Name])
	}
	s.stopping = slices.DeleteFunc(s.stopping, (*pipeline).ended)
	for name, old := range s.pipelines {
		if next[name] == old {
			continue
		}
		if next[name] == nil {
			s.options.Log.Info("Stopping, as "+old.Path+" is gone", "pipeline", name)
		}
		old.stop()
		s.stopping = append(s.stopping, old)
	}
	for _, p := range fresh {
		if p.problem != nil {
			p.err = p.problem
			close(p.done)
			s.report(p)
			continue
		}
		s.start(p, slices.DeleteFunc(slices.Clone(s.stopping), func(old *pipeline) bool {
			return old.Name != p.Name && (old.file == nil || len(p.file.Conflicts(old.file)) == 0)
		}))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pipelines = next
}

// keeps reports whether old stays in place of a new version of its file.
func (s *Supervisor) keeps(old *pipeline, v version, retryFailed bool) bool {
	switch {
	case !old.ended():
		old.setReloadError(v.problem)
		if v.problem != nil {
			s.options.Log.Error(fmt.Sprintf("The edit is refused, and the last good version runs on: %v", v.problem), "pipeline", v.Name)
		}
		return v.problem != nil || v.text == old.text
	case old.problem != nil:
		return v.problem != nil && v.problem.Error() == old.problem.Error()
	case old.err != nil:
		return !retryFailed && v.stamp == old.stamp && v.text == old.text
	}
	return v.text == old.text
}

func (s *Supervisor) read(v view) (versions []version) {
	named := map[string]string{}
	for _, location := range v.files {
		next := version{Location: location, stamp: v.stamps[location.Path]}
		file, err := s.options.Loader.Load(location.Path)
		if file != nil {
			next.domain = file.Domain()
		}
		if first, taken := named[location.Name]; taken {
			next.Name = location.Path
			err = fmt.Errorf("%s: %s has the same name, %s: rename one of them", location.Path, first, location.Name)
		} else {
			named[location.Name] = location.Path
		}
		if err == nil {
			next.text, err = yamlfile.Render(file.Root)
		}
		if err == nil && !s.unchanged(next) {
			err = errors.Join(file.Rehearse(host.New(next.Name, s.options.Settings.ClickHouse)), file.CheckInputFiles())
		}
		if next.problem = err; err == nil {
			next.file, file.Name, file.Running = file, next.Name, true
		}
		versions = append(versions, next)
	}
	return versions
}

func (s *Supervisor) unchanged(v version) bool {
	old := s.pipelines[v.Name]
	return old != nil && old.file != nil && old.text == v.text
}

// refuseConflicts gives a problem to each version that claims another's domain or checkpoint. The
// one that has it already keeps it. Among newcomers, one of which is likely a copy that reads
// another database, only a file that is named after its domain is trusted.
func (s *Supervisor) refuseConflicts(versions []version) {
	problems := make([][]error, len(versions))
	for i, v := range versions {
		if v.file == nil || s.unchanged(v) {
			continue
		}
		own := s.pipelines[v.Name]
		for j, other := range versions {
			if i == j {
				continue
			}
			if old := s.pipelines[other.Name]; old != nil && old.file != nil {
				problems[i] = append(problems[i], v.file.Conflicts(old.file)...)
			}
			if len(problems[i]) > 0 || other.file == nil {
				continue
			}
			holds := own != nil && own.file != nil && len(own.file.Conflicts(other.file)) > 0
			if !holds && (v.Name != v.domain || other.Name == other.domain) {
				problems[i] = append(problems[i], v.file.Conflicts(other.file)...)
			}
		}
	}
	for i := range versions {
		if err := errors.Join(problems[i]...); err != nil {
			versions[i].file, versions[i].problem = nil, err
		}
	}
}
