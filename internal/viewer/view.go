package viewer

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/setting"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// serveView fixes the times of a selection and sends the browser to its flame graph.
func (v *Viewer) serveView(w *response, r *http.Request) error {
	values := r.URL.Query()
	s, err := parseSelection(values)
	if err != nil {
		return err
	}
	if s.TraceID != "" && (s.Service == "" || s.Range.isZero() && values.Get("last") == "") {
		place, err := v.findTrace(r.Context(), values)
		if err != nil {
			return err
		}
		s.Service, s.Type, s.Range = place.Service, place.Type, timeRangeOf(place.Range)
	}
	if s.Range.isZero() {
		window, compare := s.defaultWindow(), values.Has("compare")
		if compare && s.Snapshot() {
			window = time.Hour
		}
		if last := values.Get("last"); last != "" {
			window, err = setting.Duration(last)
			if err != nil || window < time.Second {
				return fmt.Errorf("last=%.40q is not a duration of a second or more; write it as 5m, 2h or 1d", last)
			}
		}
		s, err = v.latest(s, index.Millis(window.Milliseconds()), compare)
		if err != nil {
			return err
		}
	}
	w.redirect("p/" + s.encode() + "/flamegraph")
	return nil
}

// latest gives the selection a range that ends with its newest profile rather than now, which also suits an old folder.
// To compare, it takes at most the newer half of the history, and as long a baseline before that.
func (v *Viewer) latest(s selection, window index.Millis, compare bool) (selection, error) {
	extent, newest, err := query.Extent(v.catalog, s.Service, s.queryOf(timeRange{}))
	if err != nil {
		return s, err
	}
	from := max(extent.From, extent.To-window)
	if compare {
		if newest-extent.From < index.Millis(time.Second.Milliseconds())/2 {
			return s, fmt.Errorf("%w come before the newest, so there is nothing to compare; wait for the next", query.ErrNoProfiles)
		}
		from = max(from, extent.To-extent.Length()/2)
		if s.Snapshot() {
			from = min(from, newest)
		}
		s.Base = timeRangeOf(index.Range{From: 2*from - extent.To, To: from})
	}
	s.Range = timeRangeOf(index.Range{From: from, To: extent.To})
	return s, nil
}

// findTrace searches for the request that the parameters name, in any type of profile unless they give one.
func (v *Viewer) findTrace(ctx context.Context, values url.Values) (query.Place, error) {
	s, err := parseSelection(values)
	if err != nil {
		return query.Place{}, err
	}
	q := s.queryOf(s.Range)
	q.Type = model.ProfileType(values.Get("type"))
	return query.FindTrace(ctx, v.catalog, s.Service, q)
}
