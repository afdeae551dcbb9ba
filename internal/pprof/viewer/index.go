package viewer

import (
	"cmp"
	"embed"
	"html/template"
	"maps"
	"net/http"
	"slices"
	"time"
)

//go:embed html
var htmlFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"input": formatTime,
	"clock": func(t time.Time) string { return t.UTC().Format(time.DateTime) },
}).ParseFS(htmlFiles, "html/*.html"))

// knownTypes come first, in this order.
var knownTypes = []string{"cpu", "wall", "alloc", "lock", "exceptions", "native", "heap", "holders"}

var questions = map[string]string{
	"cpu":   "Where does CPU time go?",
	"wall":  "Where do threads spend their time?",
	"alloc": "Who allocates what?",
	"lock":  "Who waits for which lock?",
	"heap":  "What fills the heap?",

	"holders":    "What holds the heap's objects?",
	"exceptions": "Who throws what?",
	"native":     "Who has not freed native memory?",
}

func compareTypes(a, b string) int {
	rank := func(name string) uint { return uint(slices.Index(knownTypes, name)) }
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// series is one service's profiles of one type.
type series struct {
	selection
	Question    string
	First, Last time.Time
	Files       int
}

// Longer returns the further windows to offer: those up to the first that covers every file.
func (s *series) Longer() []string {
	var offered []string
	covered := s.defaultWindow()
	for _, name := range []string{"15m", "1h", "6h"} {
		window, _ := time.ParseDuration(name)
		if !s.Snapshot() && s.Last.Sub(s.First) > covered {
			offered, covered = append(offered, name), window
		}
	}
	return offered
}

type service struct {
	Name   string
	Series []*series
}

func (v *Viewer) serveIndex(w *response, _ *http.Request) error {
	var page struct {
		Services  []service
		Truncated bool
	}
	type seriesKey struct{ service, profileType string }
	all := map[seriesKey]*series{}
	err := v.catalog.each("", func(f file) {
		key := seriesKey{f.service, f.Type}
		s := all[key]
		if s == nil {
			if len(all) == maxSeries {
				page.Truncated = true
				return
			}
			s = &series{selection: selection{Service: f.service, Type: f.Type}, Question: questions[f.Type], First: f.Start, Last: f.Start}
			all[key] = s
		}
		s.Files++
		if f.Start.Before(s.First) {
			s.First = f.Start
		}
		if f.Start.After(s.Last) {
			s.Last = f.Start
		}
	})
	if err != nil {
		return err
	}
	for _, s := range slices.SortedFunc(maps.Values(all), func(a, b *series) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), compareTypes(a.Type, b.Type))
	}) {
		if n := len(page.Services); n == 0 || page.Services[n-1].Name != s.Service {
			page.Services = append(page.Services, service{Name: s.Service})
		}
		last := &page.Services[len(page.Services)-1]
		last.Series = append(last.Series, s)
	}
	return templates.ExecuteTemplate(w, "index", page)
}
