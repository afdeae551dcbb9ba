package viewer

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
)

const baseLabel = "pprof::base"

// session is a merged selection, with pprof's pages for it and what our toolbar shows.
type session struct {
	Selection      selection
	Current, Base  query.Summary
	Empty, Thinned bool
	// ByThread means that each stack starts with its thread.
	ByThread bool
	// Growth is the total's change from the baseline, such as +12.5%.
	Growth string
	Types  []model.ProfileType
	// JVMs are what the pid filter could be set to.
	JVMs []string
	// Resource has the resource attributes.
	Resource []string

	pages map[string]http.Handler
}

// sessionKey covers the files too, so that a new or deleted one is noticed.
type sessionKey struct {
	selection     string
	byThread      bool
	current, base query.Version
}

// sides is a reader of a selection's range, and one of its baseline if it has one.
type sides struct{ current, base *query.Reader }

func (v *Viewer) openSides(s selection, detail query.Detail) (readers sides, err error) {
	readers.current, err = query.Open(v.catalog, s.Service, detail, s.Range.bounds())
	if err == nil && s.Compares() {
		readers.base, err = query.Open(v.catalog, s.Service, detail, s.Base.bounds(), s.Type)
	}
	return readers, err
}

// session returns the selection's session, from the cache if it can. The caller has the turn forStacks.
func (v *Viewer) session(ctx context.Context, s selection, byThread bool) (*session, error) {
	readers, err := v.openSides(s, query.Screen)
	if err != nil {
		return nil, err
	}
	key := sessionKey{selection: s.encode(), byThread: byThread, current: readers.current.Version(s.Type)}
	if s.Compares() {
		key.base = readers.base.Version(s.Type)
	}
	if cached, ok := v.sessions.Get(key); ok {
		return cached, nil
	}
	created, merged, err := readers.merge(ctx, s)
	if err != nil {
		return nil, err
	}
	merged, thinned := pprof.Thin(merged, maxPageFrames, func(s *profile.Sample) int64 { return int64(len(s.Label[baseLabel])) })
	created.Thinned, created.ByThread = created.Thinned || thinned, byThread
	if byThread {
		addThreadFrames(merged)
	}
	created.pages, err = pprofPages(merged, s.Service)
	if err != nil {
		return nil, err
	}
	v.sessions.Put(key, created)
	return created, nil
}

// download merges anew, because a session's profile is thinned and changed for display.
func (v *Viewer) download(ctx context.Context, w *response, s selection) error {
	readers, err := v.openSides(s, query.Download)
	if err != nil {
		return err
	}
	_, merged, err := readers.merge(ctx, s)
	if err != nil {
		return err
	}
	w.header.Set("Content-Type", "application/vnd.google.protobuf+gzip")
	w.header.Set("Content-Disposition", "attachment; filename=profile.pb.gz")
	return merged.Write(w)
}

// merge returns a session that has no pages yet, and its profile. Of a comparison, that is what pprof's -diff_base gives.
func (r sides) merge(ctx context.Context, s selection) (*session, *profile.Profile, error) {
	current, err := mergeSide(ctx, r.current, s.queryOf(s.Range), "this range")
	if err != nil {
		return nil, nil, err
	}
	n := &session{Selection: s, Current: current.Summary, Thinned: current.Thinned, Types: r.current.Types()}
	n.JVMs = jvmChoices(r.current.JVMs(s.queryOf(s.Range)), s.JVM)
	merged := current.Profile
	n.Resource = slices.Sorted(slices.Values(merged.Comments))
	n.Resource = slices.DeleteFunc(n.Resource, func(comment string) bool { return strings.HasPrefix(comment, pprof.NotePrefix) })
	if s.Compares() {
		base, err := mergeSide(ctx, r.base, s.queryOf(s.Base), "the baseline's range")
		if err != nil {
			return nil, nil, err
		}
		if jvm, lacking := current.Unmatched(base.Summary); lacking {
			return nil, nil, fmt.Errorf("%w of pid %d had been taken in the baseline, so all of it would seem new; choose a later baseline, or one JVM", query.ErrNoProfiles, jvm.PID)
		}
		n.Base, n.Thinned = base.Summary, n.Thinned || base.Thinned
		factor := current.BaselineFactor(base.Summary)
		if before := factor * float64(pprof.Total(base.Profile)); before > 0 {
			n.Growth = fmt.Sprintf("%+.1f%%", 100*(float64(pprof.Total(merged))-before)/before)
		}
		base.Profile.SetLabel(baseLabel, []string{"true"})
		base.Profile.Scale(-factor)
		base.Profile.DurationNanos = 0
		base.Profile.Comments = slices.DeleteFunc(base.Profile.Comments, func(comment string) bool { return !strings.HasPrefix(comment, pprof.SharePrefix) })
		merged, err = pprof.Merge([]*profile.Profile{merged, base.Profile})
		if err != nil {
			return nil, nil, err
		}
	}
	n.Empty = len(merged.Sample) == 0
	return n, merged, nil
}

func mergeSide(ctx context.Context, reader *query.Reader, q query.Query, name string) (query.Merged, error) {
	merged, err := reader.Merge(ctx, q)
	switch {
	case err != nil:
	case merged.Profile == nil && merged.Damage.Files > 0:
		err = fmt.Errorf("no profile in %s could be read: %s", name, merged.Damage.Reason)
	case merged.Profile == nil || len(merged.Observed) == 0:
		err = fmt.Errorf("%w of type %q cover %s, so nothing is known about it; go back and choose another", query.ErrNoProfiles, q.Type, name)
	}
	return merged, err
}

// jvmChoices names each JVM by its PID, and by its instance too where several share a PID.
func jvmChoices(jvms []model.JVMID, chosen model.JVMID) (choices []string) {
	for _, jvm := range jvms {
		if !slices.ContainsFunc(jvms, func(other model.JVMID) bool { return other.PID == jvm.PID && other != jvm }) {
			jvm.Instance = ""
		}
		choices = append(choices, jvm.Key())
	}
	if chosen.Known() && !slices.Contains(choices, chosen.Key()) {
		choices = append(choices, chosen.Key())
	}
	return choices
}
