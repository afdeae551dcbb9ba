// Package query is the one way to read the store. It says which services there are, when they were observed, busy or
// paused, and which stacks a range of time has. The page, pprof's pages, downloads and saved files all ask it.
package query

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query/journal"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// The limits; docs/viewer.md and docs/storage.md list them.
const (
	maxServices = 1000
	maxChoices  = 200
	// lookBack is how far before a range every file is checked for whether it extends into the range.
	lookBack index.Millis = 60_000
)

// Query selects a part of a service's data. A filter with the zero value matches everything.
type Query struct {
	Type model.ProfileType
	index.Range
	// JVM may have only a PID, which then matches every instance.
	JVM model.JVMID
	// Thread has * for any text. See threadPattern.
	Thread, State, TraceID string
	// Cause chooses one cause of waiting, or AllCauses. Without it, only idle waits are left out.
	Cause model.WaitCause
	// Endpoint is an exact name, or model.NoEndpoint. Version is the service's.
	Endpoint, Version string
	// Search keeps the samples that have a frame with this text in its name, in any case.
	Search string
	// Count asks for the number of samples, objects or waits instead of their time or bytes, where a profile has that.
	Count bool
	// Mark is the time of an event that a timeline must have, however many longer ones are near it.
	Mark index.Millis

	// overTime asks for the shortest roll-ups that are affordable.
	overTime bool
	// byVersion asks for each sample's version, even where that takes more files. No roll-up may span one of cuts.
	byVersion bool
	cuts      []index.Millis
}

// AllCauses is the Query.Cause that includes idle waits.
const AllCauses model.WaitCause = "all"

// Detail says how much an answer holds.
type Detail struct {
	// cells is the most cells in a heat map. points is the most pauses, and the most readings of one heap.
	cells, points index.Millis
	// Up to this number and size, the intervals' own files are read instead of roll-ups, since they are exact.
	exactFiles int
	exactBytes int64
	// stackBytes is the size from which rare stacks are sampled. A frame takes two or three bytes.
	stackBytes int
	// frames is the number of frames from which a merged pprof profile's rare stacks are sampled.
	frames int
	// filterable keeps each sample's time and labels.
	filterable bool
}

var (
	// Screen is the detail for the live page, which can query again when the user zooms.
	Screen = Detail{cells: 9000, points: 360, exactFiles: 400, exactBytes: 2 << 20, stackBytes: 2 << 20, frames: 1_000_000}
	// Saved is for a page that must zoom and filter by itself.
	Saved = Detail{cells: 200_000, points: 5000, exactFiles: 2500, exactBytes: 64 << 20, stackBytes: 12 << 20, filterable: true}
	// Totals is for questions that need no exact stacks, and so read roll-ups wherever those exist.
	Totals = Detail{exactFiles: 100, exactBytes: 2 << 20}
	// Download is for a pprof file, which is as exact as memory allows.
	Download = Detail{exactFiles: 2500, exactBytes: 128 << 20, frames: 6_000_000}
)

// Reader reads one service, as its files were when it was opened.
type Reader struct {
	catalog *store.Catalog
	listing store.Listing
	detail  Detail
	// instances has what instanceOf has read.
	instances map[[2]string]string
	// ends has what endOf has found.
	ends     map[model.JVMID]index.Millis
	journals *journal.Reader
}

// Open lists a service's files for questions within a range. If types are given, the questions must be about those.
func Open(c *store.Catalog, service string, detail Detail, within index.Range, types ...model.ProfileType) (*Reader, error) {
	listing, err := c.List(service, within, types...)
	return &Reader{catalog: c, listing: listing, detail: detail, instances: map[[2]string]string{}, journals: journal.NewReader(listing), ends: map[model.JVMID]index.Millis{}}, err
}

// Damage describes the damaged files that had to be left out.
type Damage = store.Damage

// Version identifies a set of files. It changes when a file is added or removed.
type Version [sha256.Size]byte

// Version returns that of the files of one type.
func (r *Reader) Version(profileType model.ProfileType) Version {
	hash := sha256.New()
	fmt.Fprintln(hash, r.Types())
	if series := r.listing.Series[profileType]; series != nil {
		for _, f := range series.Files {
			fmt.Fprintln(hash, f.Folder, f.Path)
		}
	}
	return Version(hash.Sum(nil))
}

// Types returns the profile types that the service had by the end of the range, in the order in which they are shown.
func (r *Reader) Types() []model.ProfileType {
	types := slices.SortedFunc(maps.Keys(r.listing.Series), model.ProfileType.Compare)
	return types[:min(len(types), maxChoices)]
}

// JVMs returns those that have a profile of q.Type in q's range or shortly before it, whatever q's filters are.
func (r *Reader) JVMs(q Query) []model.JVMID {
	jvms := map[model.JVMID]bool{}
	if series := r.listing.Series[q.Type]; series != nil {
		for _, f := range series.Starting(index.Range{From: q.From - lookBack, To: q.To}) {
			if len(jvms) < maxChoices {
				jvms[f.JVMID] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(jvms), model.CompareJVMIDs)
}
