package viewer

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Server is a viewer that listens.
type Server struct {
	viewer  *Viewer
	http    *http.Server
	address *net.TCPAddr
	token   Token
	// serveErr is set before done is closed.
	serveErr error
	done     chan struct{}
}

// Listen serves the viewer at endpoint, a host:port, until Close. It lets in only requests that have the token.
func (v *Viewer) Listen(endpoint string, token Token) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", endpoint)
	if err != nil {
		return nil, fmt.Errorf("starting the viewer: %w", err)
	}
	s := &Server{
		viewer: v, token: token, address: listener.Addr().(*net.TCPAddr), done: make(chan struct{}),
		http: &http.Server{
			Handler: token.require(v), MaxHeaderBytes: 64 << 10,
			ReadHeaderTimeout: 30 * time.Second, WriteTimeout: 5 * time.Minute, IdleTimeout: time.Minute,
		},
	}
	if s.Loopback() {
		s.http.Handler = requireLocalHost(hostname(endpoint), s.http.Handler)
	}
	go func() {
		defer close(s.done)
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.serveErr = err
		}
	}()
	return s, nil
}

// URL returns the address of the front page, with the token.
func (s *Server) URL() string {
	address := "http://" + s.address.String() + "/"
	if s.token != "" {
		address += "?" + tokenParameter + "=" + string(s.token)
	}
	return address
}

// Loopback reports whether only this host can connect.
func (s *Server) Loopback() bool { return s.address.IP.IsLoopback() }

// Close stops the server, ends its requests and frees the cache.
func (s *Server) Close() error {
	err := s.http.Close()
	<-s.done
	s.viewer.idle.Stop()
	s.viewer.forget()
	return errors.Join(err, s.serveErr)
}

// requireLocalHost defeats DNS rebinding, in which a web page points its own name at loopback.
func requireLocalHost(configured string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if host := hostname(r.Host); host != "localhost" && host != configured && !net.ParseIP(host).IsLoopback() {
			http.Error(w, "The viewer answers only under a local name: open it as localhost or 127.0.0.1.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostname(hostport string) string {
	return strings.ToLower((&url.URL{Host: hostport}).Hostname())
}
