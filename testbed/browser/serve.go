package browser

import (
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/viewer"
)

// Serve runs a viewer of a folder on loopback until the test ends, and returns its address.
func Serve(t testing.TB, folder string) string {
	t.Helper()
	v, err := viewer.New(folder)
	require.NoError(t, err)
	server := httptest.NewServer(v)
	t.Cleanup(server.Close)
	return server.URL + "/"
}

// Showing returns the end of an address that opens a service for a range. A zero time leaves that end open.
func Showing(service string, from, to time.Time) string {
	state := url.Values{"service": {service}}
	for key, at := range map[string]time.Time{"from": from, "to": to} {
		if !at.IsZero() {
			state.Set(key, at.UTC().Format("2006-01-02T15:04:05.000"))
		}
	}
	return "#" + state.Encode()
}
