package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// RollUpEvery is the shortest window.
	RollUpEvery = 2 * time.Minute
	// rollupFrames is some 2,500 stacks of 100 frames.
	rollupFrames = 270_000
)

// RollUp writes the roll-ups that the windows between two times lack, and deletes those whose files have changed.
// The files themselves stay. It calls throttle after each roll-up with the time that it took, carries on after an error,
// and returns the first.
func (d *Dir) RollUp(ctx context.Context, since, until time.Time, throttle func(worked time.Duration)) error {
	root, err := d.open()
	if err != nil {
		return err
	}
	defer root.Close()
	var first error
	for folder, err := range serviceFolders(root) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		r := roller{dir: d, root: root, folder: folder, until: index.At(until), throttle: throttle}
		longest := levels[0].window
		first = cmp.Or(first, r.rollService(ctx, index.Range{From: index.At(since).Floor(longest), To: r.until.Floor(longest) + longest}))
	}
	return first
}

// rollService takes a range of whole windows, in halves if it has too many files to list.
func (r roller) rollService(ctx context.Context, within index.Range) (first error) {
	l, err := list(func(v visitor) error {
		v.emptiesFrom = within.From.Time()
		return v.folder(serviceFolder{root: r.root, name: r.folder})
	}, within, nil)
	switch middle := (within.From + within.Length()/2).Floor(levels[0].window); {
	case errors.Is(err, errTooMany) && middle > within.From:
		return cmp.Or(r.rollService(ctx, index.Range{From: middle, To: within.To}), r.rollService(ctx, index.Range{From: within.From, To: middle}))
	case errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	for profileType, series := range l.Series {
		r.Series, r.current = series, map[rollupName]bool{}
		if !profileType.IsSnapshot() {
			first = cmp.Or(first, r.rollSeries(ctx, within))
		}
	}
	return first
}

// roller brings one series' roll-ups up to date.
type roller struct {
	dir    *Dir
	root   *os.Root
	folder string
	*Series
	until    index.Millis
	throttle func(time.Duration)
	// current holds the names of the roll-ups that should exist, given the files.
	current map[rollupName]bool
}

func (r roller) rollSeries(ctx context.Context, within index.Range) error {
	err := r.roll(ctx, r.Starting(within), levels)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for name, f := range r.rollups {
		if !r.current[name] && name.span().Overlap(within) > 0 {
			_ = r.root.Remove(f.Path) // Prune may have been first.
		}
	}
	return err
}

func (r roller) roll(ctx context.Context, files []File, levels []level) (first error) {
	if len(levels) == 0 {
		return nil
	}
	for name, parts := range levels[0].windows(files) {
		first, r.current[name] = cmp.Or(first, r.roll(ctx, parts, levels[1:])), true
		_, exists := r.rollups[name]
		if _, failed := r.dir.unrollable.Get(name); exists || failed || name.start+name.window > r.until || ctx.Err() != nil {
			continue
		}
		parts = r.cover(nil, parts, levels[1:], func(f File) bool { return !f.rollup.format2 })
		if len(parts) > 1 {
			began := time.Now()
			first = cmp.Or(first, r.write(ctx, name, parts, levels[0].step))
			r.throttle(time.Since(began))
		}
	}
	return first
}

func (r roller) write(ctx context.Context, name rollupName, parts []File, step index.Millis) error {
	sum, err := r.sum(ctx, parts)
	var pathError *fs.PathError
	switch {
	case errors.Is(err, fs.ErrNotExist): // A part is gone.
		return nil
	case errors.As(err, &pathError) || ctx.Err() != nil:
		return err
	case err != nil:
		r.dir.unrollable.Put(name, struct{}{})
		return fmt.Errorf("rolling up %q: %w", parts[0].Path, err)
	}
	x := index.Join(sum.indexes, step)
	x.Thinned, x.Damaged = x.Thinned || sum.Thinned, x.Damaged+sum.damaged
	var observed index.Ranges
	for _, o := range x.Observed {
		observed = observed.Add(o.Range)
	}
	p := sum.result
	p.DurationNanos = int64(observed.Length()) * int64(time.Millisecond)
	path := filepath.Join(r.folder, timelineFolder, name.String())
	err = r.dir.publish(r.root, filepath.Dir(path), x, p, func(temp *os.File, tempPath string) error {
		// A roll-up gets the age of its oldest part, so that retention deletes all trace of that part on time. The sync
		// prevents a power cut from leaving a damaged roll-up that would be read instead of intact files.
		if err := errors.Join(temp.Sync(), r.root.Chtimes(tempPath, time.Time{}, sum.oldest)); err != nil {
			return err
		}
		return r.root.Rename(tempPath, path)
	})
	if err == nil {
		r.rollups[name] = File{Name: Name{Type: name.profileType, Start: name.start.Time()}, Service: parts[0].Service, Folder: r.root.Name(), Path: path, rollup: name}
	}
	return err
}

// partialSum is a roll-up under construction.
type partialSum struct {
	pprof.Sum
	result  *profile.Profile
	indexes []index.Index
	oldest  time.Time
	damaged int
}

// sum adds up the parts of a roll-up. It counts those that are damaged, and leaves them out.
func (r roller) sum(ctx context.Context, parts []File) (partialSum, error) {
	sum := partialSum{Sum: pprof.Sum{Limit: rollupFrames, JoinRequests: true}, oldest: time.Now()}
	var damage error
	for _, part := range parts {
		written, err := r.written(part)
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return sum, err
		}
		if written.Before(sum.oldest) {
			sum.oldest = written
		}
		p, x, err := part.load()
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
			return sum, err
		} else if part.IsRollup() && (err != nil || LacksVersions(p, x)) {
			// The next pass makes it anew.
			return sum, cmp.Or(r.root.Remove(part.Path), fs.ErrNotExist)
		} else if err != nil {
			sum.damaged, damage = sum.damaged+1, err
			continue
		}
		pprof.LabelJVM(p, part.JVMID)
		if !part.IsRollup() {
			pprof.LabelVersion(p)
		}
		sum.indexes = append(sum.indexes, x)
		if err := sum.Add(p); err != nil {
			return sum, err
		}
	}
	if len(sum.indexes) == 0 {
		return sum, damage
	}
	var err error
	sum.result, err = sum.Profile()
	return sum, err
}

// written returns the time by which retention deletes a part.
func (r roller) written(part File) (time.Time, error) {
	if part.empty != nil {
		return part.Start.Add(part.empty.Duration), nil
	}
	info, err := r.root.Stat(part.Path)
	if err != nil {
		return time.Time{}, err
	}
	return info.ModTime(), nil
}

// LacksVersions reports whether a roll-up was made before samples had their service's version, though its parts have one.
func LacksVersions(p *profile.Profile, x index.Index) bool {
	return pprof.VersionOf(p) != "" && !slices.ContainsFunc(x.Observed, func(o index.Observation) bool { return o.Version != "" })
}
