package viewer

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/query/bursts"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// saved holds all the data that a saved page needs to work without a server.
type saved struct {
	// Address is the state in which it opens.
	Address string `json:"address"`
	// PID is the filter of JVMs that all of it has passed.
	PID  string                           `json:"pid"`
	Heat map[model.ProfileType]query.Heat `json:"heat"`
	// Parts has the file's range last, and before it the ranges that were dragged. Those may lie outside it, or be more exact.
	Parts   []savedPart   `json:"parts"`
	Answers []savedAnswer `json:"answers"`
}

// savedPart is the samples of a range, which the page filters by itself.
type savedPart struct {
	Service string `json:"service"`
	index.Range
	Stacks map[model.ProfileType][]query.State `json:"stacks"`
}

// saver gathers one saved page.
type saver struct {
	saved
	viewer  *Viewer
	service *query.Service
	jvm     model.JVMID
	// state is Address, parsed.
	state url.Values
}

func (v *Viewer) serveSaved(w *response, r *http.Request) error {
	service, q, err := parseQuery(r.URL.Query())
	if err == nil {
		err = v.save(r.Context(), w, service, q, r.URL.Query().Get("address"))
	}
	if err == nil {
		w.header.Set("Content-Disposition", "attachment; filename=incident.html")
	}
	return err
}

// Save writes the page as one file that needs no server, with all that the viewer's first service has.
func (v *Viewer) Save(ctx context.Context, w io.Writer) error {
	return v.save(ctx, w, "", query.Query{}, "")
}

func (v *Viewer) save(ctx context.Context, w io.Writer, name string, q query.Query, address string) error {
	services, _, err := query.Services(v.catalog)
	if err != nil {
		return err
	}
	service := serviceNamed(services, name)
	if service == nil {
		return fmt.Errorf("%w or events are stored, so there is nothing to save", query.ErrNoProfiles)
	}
	service.Range = cmp.Or(q.Range, service.Range)
	service.JVMs = slices.DeleteFunc(service.JVMs, func(jvm query.JVM) bool { return !q.JVM.Matches(jvm.JVMID) })
	s := saver{
		saved:  saved{Address: address, PID: selection{JVM: q.JVM}.PID(), Heat: map[model.ProfileType]query.Heat{}},
		viewer: v, service: service, jvm: q.JVM,
	}
	s.state, _ = url.ParseQuery(address) // The page says what is wrong with its address.
	if err := s.addParts(ctx, services); err != nil {
		return err
	}
	if err := s.addAnswers(ctx); err != nil {
		return err
	}
	return pageData{Services: []*query.Service{service}, Saved: &s.saved}.write(w, pagePolicy("none"))
}

// serviceNamed returns the first service if the name is empty, and nil if there is none.
func serviceNamed(services []*query.Service, name string) *query.Service {
	if i := slices.IndexFunc(services, func(s *query.Service) bool { return name == "" || s.Name == name }); i >= 0 {
		return services[i]
	}
	return nil
}

// dragged returns a range of the address, whose keys start with a prefix. An end that is left out is that of the file.
func (s *saver) dragged(prefix string) (_ index.Range, found bool) {
	ends, err := parseSelection(url.Values{"service": {s.service.Name}, "from": s.state[prefix+"from"], "to": s.state[prefix+"to"]})
	whole := timeRangeOf(s.service.Range)
	r := timeRange{cmp.Or(ends.Range.From, whole.From), cmp.Or(ends.Range.To, whole.To)}.bounds()
	return r, err == nil && r.Length() > 0 && r != s.service.Range
}

func (s *saver) addParts(ctx context.Context, services []*query.Service) error {
	for _, prefix := range []string{"select_", "base_"} {
		if within, found := s.dragged(prefix); found {
			if err := s.addPart(ctx, s.service, query.Query{Range: within, JVM: s.jvm}); err != nil {
				return err
			}
		}
	}
	if base := serviceNamed(services, s.state.Get("base_service")); base != nil && s.state.Get("base_service") != "" {
		if err := s.addPart(ctx, base, query.Query{Range: base.Range}); err != nil {
			return err
		}
	}
	whole := query.Query{Range: s.service.Range, JVM: s.jvm}
	if err := s.addPart(ctx, s.service, whole); err != nil {
		return err
	}
	reader, err := query.Open(s.viewer.catalog, s.service.Name, query.Saved, whole.Range)
	for _, whole.Type = range s.service.Types {
		if err == nil && !whole.Type.IsSnapshot() {
			s.Heat[whole.Type], err = bursts.Heat(ctx, reader, whole)
		}
	}
	return err
}

func (s *saver) addPart(ctx context.Context, service *query.Service, q query.Query) error {
	reader, err := query.Open(s.viewer.catalog, service.Name, query.Saved, q.Range)
	if err != nil {
		return err
	}
	part := savedPart{service.Name, q.Range, map[model.ProfileType][]query.State{}}
	q.Cause = query.AllCauses
	for _, q.Type = range service.Types {
		part.Stacks[q.Type], err = reader.History(ctx, q)
		if err != nil {
			return err
		}
	}
	s.Parts = append(s.Parts, part)
	return nil
}
