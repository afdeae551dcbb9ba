package viewer

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/jvmtap/jvmtap/internal/pprof/store"
	"github.com/jvmtap/jvmtap/internal/setting"
)

// serveView fixes the times of a selection and sends the browser to its flame graph.
func (v *Viewer) serveView(w *response, r *http.Request) error {
	query := r.URL.Query()
	s, err := parseSelection(query)
	if err != nil {
		return err
	}
	if s.TraceID != "" && (s.Service == "" || s.Range.isZero() && query.Get("last") == "") {
		if s, _, err = v.catalog.locate(r.Context(), s, query.Get("type") == ""); err != nil {
			return err
		}
	}
	if s.Range.isZero() {
		window, compare := s.defaultWindow(), query.Has("compare")
		if compare && s.Snapshot() {
			window = time.Hour
		}
		if last := query.Get("last"); last != "" {
			if window, err = setting.Duration(last); err != nil || window < time.Second {
				return fmt.Errorf("last=%.40q is not a duration of a second or more; write it as 5m, 2h or 1d", last)
			}
		}
		if s, err = v.catalog.latest(s, window, compare); err != nil {
			return err
		}
	}
	w.redirect("p/" + s.token() + "/flamegraph")
	return nil
}

// latest gives the selection its newest range, and if asked a baseline before it.
func (c catalog) latest(s selection, window time.Duration, compare bool) (selection, error) {
	starts, newest, err := c.starts(s)
	switch {
	case err != nil:
		return s, err
	case len(starts) == 0:
		return s, fmt.Errorf("%w of type %q exist for service %q; pick one from the list", errNoProfiles, s.Type, s.Service)
	case !compare:
		s.Range = lastRange(starts, window)
		return s, nil
	case starts[len(starts)-1].Sub(starts[0]) < time.Second/2:
		return s, fmt.Errorf("%w come before the newest, so there is nothing to compare; wait for the next", errNoProfiles)
	}
	// Only one process's files show the interval: those of several are staggered.
	one := s
	one.PID = strconv.FormatInt(newest.PID, 10)
	if own, _, err := c.starts(one); err == nil && len(own) > 1 {
		starts = own
	}
	s.Range, s.Base = adjacentRanges(starts, window)
	return s, nil
}

// starts returns the distinct start times of the selection's newest profiles, sorted.
func (c catalog) starts(s selection) (starts []time.Time, newest store.File, err error) {
	trim := func() {
		slices.SortFunc(starts, time.Time.Compare)
		starts = slices.CompactFunc(starts, time.Time.Equal)
		starts = slices.Delete(starts, 0, max(0, len(starts)-maxStarts))
	}
	err = c.Each(s.Service, func(f store.File) {
		if !s.matches(f) {
			return
		}
		if f.Start.After(newest.Start) {
			newest = f
		}
		if starts = append(starts, f.Start); len(starts) == 2*maxStarts {
			trim()
		}
	})
	trim()
	return starts, newest, err
}
