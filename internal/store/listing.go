package store

import (
	"fmt"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	maxListed    = 500_000
	filesInBatch = 512
	// Margin is how far before its range a listing includes every file. Of earlier files it has only each JVM's last.
	Margin = hour
)

var errTooMany = fmt.Errorf("the range has more than %d files; choose a shorter one", maxListed)

// Listing is what one service has for a range.
type Listing struct {
	Series map[model.ProfileType]*Series
	// Journals have the timeline's events, Records whole log records and spans, and Metrics one JVM's metrics each. All are
	// in the order of their hours.
	Journals, Records, Metrics []File
	// Counts and Slowest are the journals of requests, in no order.
	Counts, Slowest []File
	// Seen has the start of each JVM's last profile of any type, before the range's end.
	Seen map[model.JVMID]index.Millis
	// First has the start of each JVM's oldest profile.
	First map[model.JVMID]index.Millis
	// Last has each JVM's newest profile, even after the range. That is a snapshot only if the JVM has no others.
	Last map[model.JVMID]File
	// unread has the errors of the journals of profiles without samples, by their hours.
	unread map[index.Range]error
}

// Damage describes the files of a range that could not be listed. Their time counts as not observed.
func (l Listing) Damage(within index.Range) (d Damage) {
	for hour, err := range l.unread {
		if hour.Overlap(within) > 0 {
			d.Note(err)
		}
	}
	return d
}

// life is what one JVM's files say about when it ran. Its fields are those of a Listing.
type life struct {
	first, seen index.Millis
	wasSeen     bool
	last        File
	// isSnapshot is of last.
	isSnapshot bool
}

func (l *life) note(f *File, until index.Millis) {
	start := index.At(f.Start)
	l.first = min(l.first, start)
	if start < until {
		l.seen, l.wasSeen = max(l.seen, start), true
	}
	newer := f.Start.After(l.last.Start)
	if newer && (l.isSnapshot || !f.Type.IsSnapshot()) || l.isSnapshot && !f.Type.IsSnapshot() {
		l.last, l.isSnapshot = *f, f.Type.IsSnapshot()
	}
}

// List lists one service's profiles of the given types, or of all types if none is given.
func (c *Catalog) List(service string, within index.Range, types ...model.ProfileType) (Listing, error) {
	l, err := list(func(v visitor) error { return c.walk(service, v) }, within, types)
	if err == nil {
		maps.Copy(l.unread, c.unread[service])
	}
	return l, err
}

func list(walk func(visitor) error, within index.Range, types []model.ProfileType) (Listing, error) {
	type source struct {
		profileType model.ProfileType
		jvm         model.JVMID
	}
	l, count, earlier := Listing{Series: map[model.ProfileType]*Series{}, Seen: map[model.JVMID]index.Millis{}}, 0, map[source][]File{}
	l.First, l.Last, l.unread = map[model.JVMID]index.Millis{}, map[model.JVMID]File{}, map[index.Range]error{}
	lives := map[model.JVMID]*life{}
	// own is that of the last file's JVM, and most likely of the next.
	var own *life
	series := func(f File) *Series {
		if l.Series[f.Type] == nil {
			l.Series[f.Type] = &Series{rollups: map[rollupName]File{}}
		}
		return l.Series[f.Type]
	}
	// Files are gathered in batches, since append alone would copy those of a day five times over.
	full := map[*Series][][]File{}
	add := func(f File) {
		count++
		if count <= maxListed {
			s := series(f)
			if len(s.Files) == filesInBatch {
				full[s], s.Files = append(full[s], s.Files), make([]File, 0, filesInBatch)
			}
			s.Files = append(s.Files, f)
		}
	}
	err := walk(visitor{
		profile: func(f File) {
			start := index.At(f.Start)
			if own == nil || own.last.JVMID != f.JVMID {
				own = lives[f.JVMID]
			}
			if own == nil {
				own = &life{first: start, last: f, isSnapshot: f.Type.IsSnapshot()}
				lives[f.JVMID] = own
			}
			own.note(&f, within.To)
			if start >= within.To || len(types) > 0 && !slices.Contains(types, f.Type) {
				return
			}
			if start >= within.From-Margin {
				add(f)
				return
			}
			// A profile that was sent in parts is several files of one time.
			key := source{f.Type, f.JVMID}
			switch last := earlier[key]; {
			case last == nil || f.Start.After(last[0].Start):
				earlier[key] = []File{f}
			case f.Start.Equal(last[0].Start):
				earlier[key] = append(last, f)
			}
		},
		rollup: func(f File) { series(f).rollups[f.rollup] = f },
		unread: func(f File, err error) { l.unread[f.Hour()] = err },
		journals: map[string]func(File){
			journalLayout: func(f File) { l.Journals = append(l.Journals, f) },
			recordsLayout: func(f File) { l.Records = append(l.Records, f) },
			metricsLayout: func(f File) { l.Metrics = append(l.Metrics, f) },
			countsLayout:  func(f File) { l.Counts = append(l.Counts, f) },
			slowestLayout: func(f File) { l.Slowest = append(l.Slowest, f) },
		},
	})
	for jvm, own := range lives {
		l.First[jvm], l.Last[jvm] = own.first, own.last
		if own.wasSeen {
			l.Seen[jvm] = own.seen
		}
	}
	for _, files := range earlier {
		for _, f := range files {
			add(f)
		}
	}
	if count > maxListed {
		return Listing{}, errTooMany
	}
	for _, s := range l.Series {
		s.Files = slices.Concat(append(full[s], s.Files)...)
		slices.SortFunc(s.Files, func(a, b File) int { return NewestFirst(b, a) })
	}
	for _, files := range [][]File{l.Journals, l.Records, l.Metrics} {
		slices.SortFunc(files, func(a, b File) int { return NewestFirst(b, a) })
	}
	return l, err
}
