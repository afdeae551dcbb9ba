package viewer

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
)

const maxRange = 366 * 24 * time.Hour

// serveAPI answers the page's queries, in JSON. It is not a stable API for other programs.
func (v *Viewer) serveAPI(w http.ResponseWriter, r *http.Request) {
	var answer []byte
	turn := v.charting
	if question := r.PathValue("question"); question == "stacks" || question == "trace" || question == "endpoints" {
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
	types := []model.ProfileType{q.Type}
	switch question {
	case "glance":
		types = query.GlanceTypes
	case "endpoints":
		types = query.EndpointTypes
	}
	reader, err := query.Open(v.catalog, service, query.Screen, q.Range, types...)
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
	case "endpoints":
		return encode(reader.Endpoints(ctx, q))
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
func parseQuery(values url.Values) (service string, q query.Query, err error) {
	s, err := parseSelection(values)
	if err != nil {
		return "", q, err
	}
	q = s.queryOf(s.Range)
	if s.Service == "" || s.Range.From.IsZero() || s.Range.To.IsZero() || q.Length() <= 0 || s.Range.To.Sub(s.Range.From) > maxRange {
		return "", q, errors.New("give a service, and a range that ends after it starts and is a year long at most")
	}
	return s.Service, q, nil
}
