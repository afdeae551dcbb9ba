package query

import (
	"errors"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// JVM is one of a service's JVMs.
type JVM struct {
	model.JVMID
	// Host is empty if it is not known.
	Host string `json:"host"`
}

// Service says what a service has, and for which time.
type Service struct {
	Name string `json:"name"`
	index.Range
	Types []model.ProfileType `json:"types"`
	// Snapshots are those of the types that are snapshots.
	Snapshots []model.ProfileType `json:"snapshots"`
	JVMs      []JVM               `json:"jvms"`
	// Separate means that it is one of several files or folders that were named to be compared.
	Separate bool `json:"separate"`

	// newest has each JVM's last profile.
	newest   map[model.JVMID]store.File
	journals []store.File
}

// Services lists them by name, and reports whether there were too many.
func Services(c *store.Catalog) (list []*Service, truncated bool, err error) { return services(c, "") }

// WithinData returns the part of a range from a service's first data to its last, or all of it if there is no such part.
func WithinData(c *store.Catalog, service string, within index.Range) (index.Range, error) {
	// Most ranges lie between two profiles, and finding the very ends means reading journals.
	var startsBefore, startsAfter bool
	err := c.Each(service, func(f store.File) {
		start := index.At(f.Start)
		startsBefore, startsAfter = startsBefore || start <= within.From, startsAfter || start >= within.To
	})
	if err != nil || startsBefore && startsAfter {
		return within, err
	}
	list, _, err := services(c, service)
	if len(list) == 1 && within.Overlap(list[0].Range) > 0 {
		within = within.Within(list[0].Range)
	}
	return within, err
}

// services lists one, or all for an empty name.
func services(c *store.Catalog, only string) (list []*Service, truncated bool, err error) {
	all := map[string]*Service{}
	add := func(note func(*Service, store.File)) func(store.File) {
		return func(f store.File) {
			if all[f.Service] == nil && len(all) < maxServices {
				all[f.Service] = &Service{Name: f.Service, Separate: f.Separate, Types: []model.ProfileType{}, JVMs: []JVM{}, newest: map[model.JVMID]store.File{}}
			}
			if s := all[f.Service]; s != nil {
				note(s, f)
			} else {
				truncated = true
			}
		}
	}
	err = errors.Join(c.Each(only, add((*Service).noteProfile)), c.EachJournal(only, add((*Service).noteJournal)))
	for _, name := range slices.Sorted(maps.Keys(all)) {
		all[name].finish(c)
		list = append(list, all[name])
	}
	return list, truncated, err
}

func (s *Service) noteProfile(f store.File) {
	s.Range = s.Union(index.Instant(index.At(f.Start)))
	if f.Start.After(s.newest[f.JVMID].Start) {
		s.newest[f.JVMID] = f
	}
	if !slices.Contains(s.Types, f.Type) && len(s.Types) < maxChoices {
		s.Types = append(s.Types, f.Type)
	}
}

func (s *Service) noteJournal(f store.File) { s.journals = append(s.journals, f) }

// finish reads the files at the ends, to learn where the data ends. One that is damaged is reported when it is shown.
func (s *Service) finish(c *store.Catalog) {
	slices.SortFunc(s.Types, model.ProfileType.Compare)
	s.Snapshots = slices.DeleteFunc(slices.Clone(s.Types), func(name model.ProfileType) bool { return !name.IsSnapshot() })
	newest := slices.SortedFunc(maps.Values(s.newest), store.NewestFirst)
	for _, f := range newest[:min(len(newest), maxChoices)] {
		x, _ := c.Index(f)
		s.Range, s.JVMs = s.Union(x.Range), append(s.JVMs, JVM{f.JVMID, x.Host})
	}
	slices.SortFunc(s.JVMs, func(a, b JVM) int { return model.CompareJVMIDs(a.JVMID, b.JVMID) })
	var started []index.Millis
	for _, f := range s.endJournals() {
		_ = f.Events(func(e store.Event) {
			if e.Kind != store.Start {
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

// endJournals returns the journals of the newest hour and of the two oldest. The oldest may have only the start of a JVM,
// which can be long before anything else. Metrics tell nothing about the range that intervals' profiles have not.
func (s *Service) endJournals() (ends []store.File) {
	hours := map[index.Millis][]store.File{}
	for _, f := range s.journals {
		hour := f.Hour().From
		if !f.IsMetrics() || len(s.Types) == len(s.Snapshots) && len(hours[hour]) < maxChoices {
			hours[hour] = append(hours[hour], f)
		}
	}
	for i, hour := range slices.Sorted(maps.Keys(hours)) {
		if i < 2 || i == len(hours)-1 {
			ends = append(ends, hours[hour]...)
		}
	}
	return ends
}
