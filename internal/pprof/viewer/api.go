package viewer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/jvmtap/jvmtap/internal/pprof/incident"
	"github.com/jvmtap/jvmtap/internal/pprof/index"
)

const maxRange = 366 * 24 * time.Hour

// serveAPI answers the page's questions, in JSON. They are no promise to other programs.
func (v *Viewer) serveAPI(w http.ResponseWriter, r *http.Request) {
	var answer []byte
	turn := v.charting
	if question := r.PathValue("question"); question == "stacks" || question == "trace" {
		turn = v.busy
	}
	err := v.inTurn(turn, r, func() (err error) {
		answer, err = v.answer(r.Context(), r.PathValue("question"), r.URL.Query())
		return err
	})
	if err != nil {
		setHeaders(w.Header(), "text/plain; charset=utf-8")
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	setHeaders(w.Header(), "application/json")
	_, _ = w.Write(answer)
}

func (v *Viewer) answer(ctx context.Context, question string, values url.Values) ([]byte, error) {
	if question == "trace" {
		return encode(v.findTrace(ctx, values))
	}
	service, q, err := parseQuery(values)
	if err != nil {
		return nil, err
	}
	types := []string{q.Type}
	if question == "glance" {
		types = incident.GlanceTypes
	}
	reader, err := incident.Open(v.catalog.Catalog, service, incident.Screen, q.Range, types...)
	if err != nil {
		return nil, err
	}
	switch question {
	case "glance":
		return encode(reader.Glance(ctx, q.Range))
	case "heat":
		return encode(reader.Heat(ctx, q))
	case "events":
		return encode(reader.Events(ctx, q))
	case "stacks":
		return encode(reader.Stacks(ctx, q))
	}
	return nil, errors.New("the viewer knows no such question; load the page again")
}

func encode[Answer any](answer Answer, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}

// parseQuery takes the parameters of /view. Both ends of the range must be given.
func parseQuery(values url.Values) (service string, q incident.Query, err error) {
	s, err := parseSelection(values)
	if err != nil {
		return "", q, err
	}
	q = incident.Query{
		Type: s.Type, Range: index.Range{From: index.At(s.Range.From), To: index.At(s.Range.To)}, Thread: s.Thread, State: s.State, TraceID: s.TraceID,
	}
	if q.PID, err = strconv.ParseInt(cmp.Or(s.PID, "0"), 10, 64); err != nil {
		return "", q, fmt.Errorf("pid=%.40q is not a number; pick a JVM from the list", s.PID)
	}
	if s.Service == "" || q.Length() <= 0 || s.Range.To.Sub(s.Range.From) > maxRange {
		return "", q, errors.New("give a service, and a range that ends after it starts and is a year long at most")
	}
	return s.Service, q, nil
}

// place is where a request's samples are.
type place struct {
	Service string `json:"service"`
	Type    string `json:"type"`
	index.Range
}

func (v *Viewer) findTrace(ctx context.Context, values url.Values) (place, error) {
	s, err := parseSelection(values)
	if err != nil {
		return place{}, err
	}
	s, files, err := v.catalog.locate(ctx, s, true)
	found := place{Service: s.Service, Type: s.Type}
	for _, f := range files {
		x, _ := v.catalog.Index(f) // The search has read it.
		found.Range = found.Union(x.Range)
	}
	return found, err
}
