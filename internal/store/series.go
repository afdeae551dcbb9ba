package store

import (
	"hash/fnv"
	"iter"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	second index.Millis = 1000
	minute              = 60 * second
	hour                = 60 * minute
)

// FinestStep is the shortest time that a roll-up tells apart.
const FinestStep index.Millis = 200

// level is one size of roll-up. Each window holds whole ones of the next level.
type level struct {
	window index.Millis
	// step is the finest time that its index tells apart.
	step index.Millis
}

// levels are chosen so that any range within a day needs about 50 files at most.
var levels = []level{{6 * hour, 10 * second}, {hour, second}, {10 * minute, FinestStep}, {2 * minute, FinestStep}}

// fingerprint is a hash that identifies a set of files.
type fingerprint uint64

func fingerprintOf(files []File) (sum fingerprint) {
	hash := fnv.New64a()
	for i := range files {
		path := files[i].Path
		base := path[strings.LastIndexByte(path, filepath.Separator)+1:]
		hash.Reset()
		_, _ = hash.Write([]byte(base)) // A hash's Write never fails.
		// Without the mixing, names that differ in their last digits would have like sums.
		h := hash.Sum64()
		sum += fingerprint((h ^ h>>32) * 0x9e3779b97f4a7c15)
	}
	return sum
}

// Series is one service's profiles of one type.
type Series struct {
	// Files are in the order of their starts.
	Files   []File
	rollups map[rollupName]File
}

// Starting returns the files that start in a range.
func (s *Series) Starting(r index.Range) []File {
	first := func(at index.Millis) int {
		return sort.Search(len(s.Files), func(i int) bool { return index.At(s.Files[i].Start) >= at })
	}
	return s.Files[first(r.From):max(first(r.From), first(r.To))]
}

// Cover returns files that together hold the same data as the given ones, with each accepted roll-up replacing its
// parts. A roll-up's name says which files it was made from, and it is used only for exactly those. So nothing is lost
// or counted twice, even if files were added or deleted or a writer was killed.
func (s *Series) Cover(files []File, accept func(rollup File) bool) []File {
	return s.cover(nil, files, levels, accept)
}

// Parts returns the files that a roll-up was made from.
func (s *Series) Parts(rollup File) []File { return s.Starting(rollup.rollup.span()) }

// Instead returns the files to read in the place of a roll-up that is gone or damaged.
func (s *Series) Instead(rollup File) []File {
	delete(s.rollups, rollup.rollup)
	return s.Cover(s.Parts(rollup), func(File) bool { return true })
}

func (s *Series) cover(into, files []File, levels []level, accept func(File) bool) []File {
	if len(levels) == 0 {
		return append(into, files...)
	}
	for name, parts := range levels[0].windows(files) {
		rollup, exists := s.rollups[name]
		if !exists {
			name.format2 = true
			rollup, exists = s.rollups[name]
		}
		if exists && accept(rollup) {
			into = append(into, rollup)
		} else {
			into = s.cover(into, parts, levels[1:], accept)
		}
	}
	return into
}

// windows splits files by the window in which they start, and names the roll-up of each.
func (l level) windows(files []File) iter.Seq2[rollupName, []File] {
	return func(yield func(rollupName, []File) bool) {
		for len(files) > 0 {
			start := index.At(files[0].Start).Floor(l.window)
			n := sort.Search(len(files), func(i int) bool { return index.At(files[i].Start) >= start+l.window })
			if !yield(rollupName{files[0].Type, start, l.window, fingerprintOf(files[:n]), false}, files[:n]) {
				return
			}
			files = files[n:]
		}
	}
}

// Windows returns the lengths of roll-ups, the shortest first.
func Windows() (windows []index.Millis) {
	for _, level := range slices.Backward(levels) {
		windows = append(windows, level.window)
	}
	return windows
}
