package collector

import (
	"net/http"
	"net/http/cookiejar"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Client is an HTTP client that keeps cookies, as a browser does.
var Client = func() *http.Client {
	jar, _ := cookiejar.New(nil) // Without options it cannot fail.
	return &http.Client{Jar: jar}
}()

var viewerAddress = regexp.MustCompile(`http://[^\s"#]+`)

// SignIn opens the viewer's address that a line of output holds, which gives Client the cookie. It returns that
// address, and the front page's without the token.
func SignIn(t testing.TB, line string) (address, home string) {
	t.Helper()
	address = viewerAddress.FindString(line)
	reply, err := Client.Get(address)
	require.NoError(t, err, line)
	require.NoError(t, reply.Body.Close())
	require.Equal(t, http.StatusOK, reply.StatusCode, address)
	home, _, _ = strings.Cut(address, "?")
	return address, home
}
