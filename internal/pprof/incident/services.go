package incident

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/index"
	"github.com/jvmtap/jvmtap/internal/pprof/reduce"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
)

// knownTypes come first, in this order.
var knownTypes = []string{"cpu", "wall", "alloc", "lock", "exceptions", "native", "heap", "holders"}

// CompareTypes orders profile types as they are shown.
func CompareTypes(a, b string) int {
	rank := func(name string) uint { return uint(slices.Index(knownTypes, name)) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// Service says what a service has, and for which time.
type Service struct {
	Name string `json:"name"`
	index.Range
	Types []string `json:"types"`
	// Snapshots are those of the types that are states.
	Snapshots []string `json:"snapshots"`
	PIDs      []int64  `json:"pids"`

	// newest has each process's last profile.
	newest   map[int64]store.File
	journals []store.File
}

// Services lists them by name, and reports whether there were too many.
func Services(c *store.Catalog) (list []*Service, truncated bool, err error) {
	all := map[string]*Service{}
	add := func(note func(*Service, store.File)) func(store.File) {
		return func(f store.File) {
			if all[f.Service] == nil && len(all) < maxServices {
				all[f.Service] = &Service{Name: f.Service, Types: []string{}, PIDs: []int64{}, newest: map[int64]store.File{}}
			}
			if s := all[f.Service]; s != nil {
				note(s, f)
			} else {
				truncated = true
			}
		}
	}
	err = errors.Join(c.Each("", add((*Service).noteProfile)), c.EachJournal(add((*Service).noteJournal)))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		all[name].finish(c)
		list = append(list, all[name])
	}
	return list, truncated, err
}

func (s *Service) noteProfile(f store.File) {
	s.Range = s.Union(index.Instant(index.At(f.Start)))
	if f.Start.After(s.newest[f.PID].Start) {
		s.newest[f.PID] = f
	}
	if !slices.Contains(s.Types, f.Type) && len(s.Types) < maxChoices {
		s.Types = append(s.Types, f.Type)
	}
}

func (s *Service) noteJournal(f store.File) { s.journals = append(s.journals, f) }

// finish reads the files at the ends, to learn where the data ends. One that is damaged is reported when it is shown.
func (s *Service) finish(c *store.Catalog) {
	slices.SortFunc(s.Types, CompareTypes)
	s.Snapshots = slices.DeleteFunc(slices.Clone(s.Types), func(name string) bool { return !reduce.IsSnapshot(name) })
	newest := slices.SortedFunc(maps.Values(s.newest), store.NewestFirst)
	for _, f := range newest[:min(len(newest), maxChoices)] {
		x, _ := c.Index(f)
		s.Range, s.PIDs = s.Union(x.Range), append(s.PIDs, f.PID)
	}
	slices.Sort(s.PIDs)
	slices.SortFunc(s.journals, store.NewestFirst)
	var started []index.Millis
	for i, f := range s.journals {
		// The oldest may have only the start of a JVM, which can be long before anything else.
		if i > 0 && i < len(s.journals)-2 {
			continue
		}
		_ = f.Events(func(e convert.Event) {
			if e.Kind != convert.Start {
				s.Range = s.Union(index.Instant(index.At(e.At)))
			} else if len(started) < maxChoices {
				started = append(started, index.At(e.At))
			}
		})
	}
	for _, at := range started {
		if at > s.From-lookBack {
			s.Range = s.Union(index.Instant(at))
		}
	}
	s.From = min(s.From, s.To-glanceStep)
}
