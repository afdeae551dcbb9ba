package viewer

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

// pageData is what the page starts with.
type pageData struct {
	Services  []*query.Service `json:"services"`
	Truncated bool             `json:"truncated"`
	Saved     *saved           `json:"saved,omitempty"`
}

// saved holds all the data that a saved page needs to work without a server.
type saved struct {
	// Address is the state in which it opens.
	Address   string                              `json:"address"`
	Spent     query.Spent                         `json:"spent"`
	Events    query.Events                        `json:"events"`
	Heat      map[model.ProfileType]query.Heat    `json:"heat"`
	Stacks    map[model.ProfileType][]query.State `json:"stacks"`
	Endpoints query.Endpoints                     `json:"endpoints"`
}

func (d pageData) write(w io.Writer, policy string) error {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zipper).Encode(d), zipper.Close()); err != nil {
		return err
	}
	return templates.ExecuteTemplate(w, "page", struct {
		pageData
		Packed, Policy string
	}{d, base64.StdEncoding.EncodeToString(packed.Bytes()), policy})
}

// services returns what the live page starts with, and asks for again to learn of new data.
func (v *Viewer) services() (pageData, error) {
	services, truncated, err := query.Services(v.catalog)
	return pageData{Services: append([]*query.Service{}, services...), Truncated: truncated}, err
}

func (v *Viewer) servePage(w *response, _ *http.Request) error {
	data, err := v.services()
	if err != nil {
		return err
	}
	policy := pagePolicy("self")
	w.header.Set("Content-Security-Policy", policy)
	return data.write(w, policy)
}

func (v *Viewer) serveSaved(w *response, r *http.Request) error {
	service, q, err := parseQuery(r.URL.Query())
	if err == nil {
		err = v.save(r.Context(), w, service, query.Query{Range: q.Range, JVM: q.JVM}, r.URL.Query().Get("address"))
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
	place := slices.IndexFunc(services, func(s *query.Service) bool { return name == "" || s.Name == name })
	if place < 0 {
		return fmt.Errorf("%w or events are stored, so there is nothing to save", query.ErrNoProfiles)
	}
	service := services[place]
	if q.Range == (index.Range{}) {
		q.Range = service.Range
	}
	// The marks and charts of a saved page cannot be filtered.
	service.Range = q.Range
	service.JVMs = slices.DeleteFunc(service.JVMs, func(jvm query.JVM) bool { return !q.JVM.Matches(jvm.JVMID) })
	reader, err := query.Open(v.catalog, service.Name, query.Saved, q.Range)
	if err != nil {
		return err
	}
	s := &saved{Address: address, Heat: map[model.ProfileType]query.Heat{}, Stacks: map[model.ProfileType][]query.State{}}
	q.Cause = query.AllCauses
	s.Events, err = reader.Events(ctx, q)
	if err == nil {
		s.Spent, err = reader.Spent(ctx, q)
	}
	if err == nil {
		s.Endpoints, err = reader.Endpoints(ctx, q)
	}
	for _, q.Type = range service.Types {
		if err == nil && !slices.Contains(service.Snapshots, q.Type) {
			s.Heat[q.Type], err = reader.Heat(ctx, q)
		}
		if err == nil {
			s.Stacks[q.Type], err = reader.History(ctx, q)
		}
	}
	if err != nil {
		return err
	}
	return pageData{Services: []*query.Service{service}, Saved: s}.write(w, pagePolicy("none"))
}
