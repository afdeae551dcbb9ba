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

	newest, newestJournal store.File
	pids                  map[int64]index.Millis
}

// Services lists them by name, and reports whether there were too many.
func Services(c *store.Catalog) (list []*Service, truncated bool, err error) {
	all := map[string]*Service{}
	add := func(note func(*Service, store.File)) func(store.File) {
		return func(f store.File) {
			if all[f.Service] == nil && len(all) < maxServices {
				all[f.Service] = &Service{Name: f.Service, Types: []string{}, pids: map[int64]index.Millis{}}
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
	start := index.At(f.Start)
	s.Range, s.pids[f.PID] = s.Union(index.Instant(start)), max(s.pids[f.PID], start)
	if f.Start.After(s.newest.Start) {
		s.newest = f
	}
	if !slices.Contains(s.Types, f.Type) && len(s.Types) < maxChoices {
		s.Types = append(s.Types, f.Type)
	}
}

func (s *Service) noteJournal(f store.File) {
	if f.Start.After(s.newestJournal.Start) {
		s.newestJournal = f
	}
}

// finish reads the newest files, to learn where the data ends. One that is damaged is reported when it is shown.
func (s *Service) finish(c *store.Catalog) {
	slices.SortFunc(s.Types, CompareTypes)
	s.Snapshots = slices.DeleteFunc(slices.Clone(s.Types), func(name string) bool { return !reduce.IsSnapshot(name) })
	s.PIDs = heaviest(s.pids)
	slices.Sort(s.PIDs)
	if len(s.Types) > 0 {
		x, _ := c.Index(s.newest)
		s.Range = s.Union(x.Range)
	}
	if s.newestJournal.Path != "" {
		_ = s.newestJournal.Events(func(e convert.Event) {
			// A JVM may have started long before anything was stored.
			if at := index.At(e.At); at >= s.To || len(s.Types) == 0 {
				s.Range = s.Union(index.Instant(at))
			}
		})
	}
}
