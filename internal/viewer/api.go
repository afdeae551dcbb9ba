package viewer

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const maxRange = 366 * 24 * time.Hour

// serveAPI answers the page's queries, in JSON. It is not a stable API for other programs.
func (v *Viewer) serveAPI(w http.ResponseWriter, r *http.Request) {
	var answer []byte
	err := errors.New("the viewer knows no such question; load the page again")
	if asked, known := questions[r.PathValue("question")]; known {
		err = v.inTurn(v.turns[asked.queue], r, func() (err error) {
			answer, err = asked.answer(r.Context(), v, r.URL.Query())
			return err
		})
	}
	if err != nil {
		setHeaders(w.Header(), "text/plain; charset=utf-8")
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	setHeaders(w.Header(), "application/json")
	_, _ = w.Write(answer)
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
	q.Search, q.Count, q.Mark = values.Get("search"), values.Get("count") != "", timeOfMark(values.Get("mark"))
	return s.Service, q, nil
}

// timeOfMark returns the time with which the page's id of a mark ends, or 0.
func timeOfMark(id string) index.Millis {
	at, _ := strconv.ParseInt(id[strings.LastIndex(id, "-")+1:], 10, 64) // Any other text chooses no mark.
	return index.Millis(at)
}
