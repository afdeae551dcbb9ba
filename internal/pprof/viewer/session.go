package viewer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/incident"
	"github.com/jvmtap/jvmtap/internal/pprof/reduce"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
)

var errNoProfiles = errors.New("no profiles")

// session is a merged selection, with pprof's pages for it and what our toolbar shows.
type session struct {
	Selection      selection
	Current, Base  side
	Empty, Thinned bool
	// Growth is the total's change from the baseline, such as +12.5%.
	Growth          string
	Types, PIDs     []string
	Threads, States []string
	// Notes are profile attributes, and Resource the other comments.
	Notes, BaseNotes, Resource []string

	pages map[string]http.Handler
}

// sessionKey covers the files too, so that a new or deleted one is noticed.
type sessionKey [sha256.Size]byte

// listing is a selection's files, newest first, and the service's other types and processes.
type listing struct {
	current, base []store.File
	types, pids   map[string]bool
}

func (c catalog) list(s selection) (listing, error) {
	l := listing{types: map[string]bool{}, pids: map[string]bool{}}
	if s.PID != "" {
		l.pids[s.PID] = true
	}
	err := c.Each(s.Service, func(f store.File) {
		if len(l.types) < maxChoices {
			l.types[f.Type] = true
		}
		if f.Type == s.Type && s.Range.contains(f.Start) && len(l.pids) < maxChoices {
			l.pids[strconv.FormatInt(f.PID, 10)] = true
		}
		if !s.matches(f) {
			return
		}
		if s.Range.contains(f.Start) && len(l.current) <= maxFiles {
			l.current = append(l.current, f)
		}
		if s.Compares() && s.Base.contains(f.Start) && len(l.base) <= maxFiles {
			l.base = append(l.base, f)
		}
	})
	switch {
	case err != nil:
		return l, err
	case len(l.current) == 0:
		return l, fmt.Errorf("%w of type %q start in this range; go back and choose another", errNoProfiles, s.Type)
	case len(l.base) == 0 && s.Compares():
		return l, fmt.Errorf("%w of type %q start in the baseline's range; go back and choose another", errNoProfiles, s.Type)
	case max(len(l.current), len(l.base)) > maxFiles:
		return l, fmt.Errorf("the range has more than %d files; %s", maxFiles, narrower)
	}
	slices.SortFunc(l.current, store.NewestFirst)
	slices.SortFunc(l.base, store.NewestFirst)
	return l, nil
}

// session returns the selection's session, from the cache if it can. The caller holds v.busy.
func (v *Viewer) session(ctx context.Context, s selection) (*session, error) {
	l, err := v.catalog.list(s)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	fmt.Fprintln(hash, s.token(), len(l.types))
	for _, f := range slices.Concat(l.current, l.base) {
		fmt.Fprintln(hash, f.Folder, f.Path)
	}
	key := sessionKey(hash.Sum(nil))
	if cached, ok := v.sessions.Get(key); ok {
		return cached, nil
	}
	created, merged, err := load(ctx, s, l)
	if err != nil {
		return nil, err
	}
	merged, created.Thinned = reduce.Thin(merged, maxPageFrames, func(s *profile.Sample) int64 { return int64(len(s.Label[baseLabel])) })
	if created.pages, err = pprofPages(merged, s.Service); err != nil {
		return nil, err
	}
	v.sessions.Put(key, created)
	return created, nil
}

// download merges anew, because a session's profile is thinned and dressed up for display.
func (v *Viewer) download(ctx context.Context, w *response, s selection) error {
	l, err := v.catalog.list(s)
	if err != nil {
		return err
	}
	_, merged, err := load(ctx, s, l)
	if err != nil {
		return err
	}
	w.header.Set("Content-Type", "application/vnd.google.protobuf+gzip")
	w.header.Set("Content-Disposition", "attachment; filename=profile.pb.gz")
	return merged.Write(w)
}

// load returns a session that has no pages yet, and its profile.
func load(ctx context.Context, s selection, l listing) (*session, *profile.Profile, error) {
	m, err := newMerger(s)
	if err != nil {
		return nil, nil, err
	}
	n := &session{Selection: s, Types: slices.SortedFunc(maps.Keys(l.types), incident.CompareTypes), PIDs: slices.Sorted(maps.Keys(l.pids))}
	if n.Current, err = m.merge(ctx, l.current); err != nil {
		return nil, nil, err
	}
	merged := n.Current.profile
	n.Notes, n.Resource = splitComments(merged.Comments)
	if s.Compares() {
		if n.Base, err = m.merge(ctx, l.base); err != nil {
			return nil, nil, err
		}
		n.BaseNotes, _ = splitComments(n.Base.profile.Comments)
		if before := float64(reduce.Total(n.Base.profile)); before > 0 {
			n.Growth = fmt.Sprintf("%+.1f%%", 100*(float64(reduce.Total(merged))-before)/before)
		}
		if merged, err = subtract(merged, n.Base.profile); err != nil {
			return nil, nil, err
		}
	}
	n.Current.profile, n.Base.profile = nil, nil
	n.Threads, n.States, n.Empty = reduce.Heaviest(m.threads, maxChoices), reduce.Heaviest(m.states, maxChoices), len(merged.Sample) == 0
	return n, merged, nil
}

func splitComments(comments []string) (notes, resource []string) {
	for _, comment := range comments {
		if note, ok := strings.CutPrefix(comment, convert.NotePrefix); ok {
			notes = append(notes, note)
		} else {
			resource = append(resource, comment)
		}
	}
	slices.Sort(resource)
	return notes, resource
}
