// Package viewer serves stored profiles: as one page with a timeline and a flame graph, and in pprof's web UI.
package viewer

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store"
)

// The limits; docs/viewer.md lists them.
const (
	maxSessions   = 3
	idleTime      = 2 * time.Minute
	maxPageFrames = 300_000
)

const strictPolicy = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; form-action 'self'; base-uri 'none'"

// Viewer is an http.Handler. Its links are relative, so it also works under a stripped prefix.
type Viewer struct {
	catalog *store.Catalog
	// detail is that of the answers to the page's questions.
	detail   query.Detail
	mux      *http.ServeMux
	turns    [queues]chan struct{}
	sessions *bounded.Cache[sessionKey, *session]
	idle     *time.Timer
}

// New returns a viewer of the paths. Each is a pprof file of any name and origin, a directory of
// the pprof exporter, or one service's folder in it.
func New(paths ...string) (*Viewer, error) {
	c, err := store.NewCatalog(paths...)
	if err != nil {
		return nil, err
	}
	return Of(c), nil
}

// Of returns a viewer of a catalog.
func Of(c *store.Catalog) *Viewer {
	v := &Viewer{
		catalog: c, detail: query.Screen, mux: http.NewServeMux(),
		sessions: bounded.New[sessionKey, *session](maxSessions),
	}
	for i := range v.turns {
		v.turns[i] = make(chan struct{}, 1)
	}
	v.idle = time.AfterFunc(idleTime, v.forget)
	v.handle("GET /{$}", "./", v.servePage)
	v.handle("GET /incident.html", "./", v.serveSaved)
	v.mux.HandleFunc("GET /api/{question}", v.serveAPI)
	v.handle("GET /view", "./", v.serveView)
	v.handle("GET /p/{selection}/{page...}", "../../", v.servePprof)
	return v
}

// Expecting is Of for a viewer whose page is about to be opened. It lists the files meanwhile.
func Expecting(c *store.Catalog) *Viewer {
	go func() { _ = c.Each("", func(store.File) {}) }() // The page reports an error.
	return Of(c)
}

// forget frees the caches.
func (v *Viewer) forget() {
	v.sessions.Clear()
	v.catalog.Forget()
}

// ServeHTTP serves the viewer. It checks neither the token nor the Host header; Listen's server does.
func (v *Viewer) ServeHTTP(w http.ResponseWriter, r *http.Request) { v.mux.ServeHTTP(w, r) }

// handle registers a page. home is the relative address of the index, for the error page.
func (v *Viewer) handle(pattern, home string, serve func(*response, *http.Request) error) {
	v.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		setHeaders(w.Header(), "text/html; charset=utf-8")
		reply := &response{header: w.Header(), status: http.StatusOK}
		if err := v.inTurn(v.turns[forStacks], r, func() error { return serve(reply, r) }); err != nil {
			reply.status = statusOf(err)
			reply.Reset()
			_ = templates.ExecuteTemplate(reply, "error", struct{ Message, Home string }{err.Error(), home})
		}
		w.WriteHeader(reply.status)
		_, _ = reply.WriteTo(w)
	})
}

func setHeaders(header http.Header, contentType string) {
	header.Set("Content-Type", contentType)
	header.Set("Content-Security-Policy", strictPolicy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
}

func statusOf(err error) int {
	if errors.Is(err, query.ErrNoProfiles) {
		return http.StatusNotFound
	}
	return http.StatusBadRequest
}

func (v *Viewer) inTurn(turn chan struct{}, r *http.Request, work func() error) error {
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
		defer v.idle.Reset(idleTime)
		return work()
	case <-r.Context().Done():
		return r.Context().Err()
	}
}

// response buffers a page, so that it can be edited and a slow client delays nobody else.
type response struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *response) Header() http.Header    { return r.header }
func (r *response) WriteHeader(status int) { r.status = status }

// redirect keeps the address relative, which http.Redirect does not.
func (r *response) redirect(address string) {
	r.header.Set("Location", address)
	r.status = http.StatusSeeOther
}

// servePprof serves those of pprof's pages that need nothing but the profile. The others read
// source files, run programs or write settings.
func (v *Viewer) servePprof(w *response, r *http.Request) error {
	page := r.PathValue("page")
	if page == "" {
		w.redirect("flamegraph")
		return nil
	}
	if !slices.Contains([]string{"flamegraph", "top", "peek", "download"}, page) {
		return errors.New("the viewer runs no programs and touches no files but profiles; for this page, download the profile and open it with go tool pprof")
	}
	s, err := decodeSelection(r.PathValue("selection"))
	if err != nil {
		return err
	}
	if page == "download" {
		return v.download(r.Context(), w, s)
	}
	current, err := v.session(r.Context(), s, r.URL.Query().Get("tagroot") == model.ThreadNameKey)
	if err != nil {
		return err
	}
	current.pages["/"+page].ServeHTTP(w, r)
	if w.status != http.StatusOK {
		return nil
	}
	return addToolbar(w, current)
}

func addToolbar(w *response, s *session) error {
	head, body, found := bytes.Cut(w.Bytes(), []byte("<body>"))
	if !found {
		return errors.New("pprof's page has no body; report this as a bug")
	}
	var page bytes.Buffer
	page.Grow(w.Len() + 16<<10)
	page.Write(head)
	page.WriteString("<body>")
	if err := templates.ExecuteTemplate(&page, "toolbar", s); err != nil {
		return err
	}
	page.Write(body)
	w.Buffer = page
	const policy = "Content-Security-Policy"
	w.header.Set(policy, strings.Replace(w.header.Get(policy), "form-action 'none'", "form-action 'self'", 1))
	return nil
}
