package viewer

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheTokenOpensTheViewerAndBecomesACookie(t *testing.T) {
	f, token := newFixture(t), NewToken()
	f.add("cpu", 1, 0, sums{"secret": 1})
	server, err := f.viewer.Listen("127.0.0.1:0", token)
	require.NoError(t, err)
	defer func() { assert.NoError(t, server.Close()) }()
	home, _, _ := strings.Cut(server.URL(), "?")
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	status := func(client *http.Client, address, authorization string) int {
		request, err := http.NewRequest(http.MethodGet, address, nil)
		require.NoError(t, err)
		request.Header.Set("Authorization", authorization)
		reply, err := client.Do(request)
		require.NoError(t, err)
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		if reply.StatusCode != http.StatusOK {
			assert.NotContains(t, string(body), "secret")
			assert.NotContains(t, string(body), string(token))
		}
		return reply.StatusCode
	}
	const shop = "?service=shop&from=2026-01-31T14:00&to=2026-01-31T15:00"
	pages := []string{"", "view" + shop, "api/stacks" + shop, "incident.html" + shop, "p/" + selection{Service: "shop"}.encode() + "/download"}
	signedIn := &http.Client{Jar: jar}
	assert.Equal(t, http.StatusUnauthorized, status(signedIn, home+"?token="+string(NewToken()), ""))
	for _, page := range pages {
		assert.Equal(t, http.StatusUnauthorized, status(signedIn, home+page, ""), page)
	}
	assert.Equal(t, http.StatusOK, status(signedIn, server.URL(), ""))
	for _, page := range pages {
		assert.Equal(t, http.StatusOK, status(signedIn, home+page, ""), page)
		assert.Equal(t, http.StatusOK, status(http.DefaultClient, home+page, "Bearer "+string(token)), page)
		assert.Equal(t, http.StatusUnauthorized, status(http.DefaultClient, home+page, "Bearer "), page)
	}
}

func TestATokenLastsWhileItsFileIsPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "token")
	load := func() Token {
		token, err := LoadToken(path)
		require.NoError(t, err)
		require.Regexp(t, tokenPattern, token)
		return token
	}
	first := load()
	assert.Equal(t, first, load())
	require.NoError(t, os.WriteFile(path, []byte("\ufeff"+first+"\r\n"), 0o600))
	assert.Equal(t, first, load(), "as an editor may save it")
	require.NoError(t, os.Chmod(path, 0o644))
	second := load()
	assert.NotEqual(t, first, second)
	require.NoError(t, os.Truncate(path, 0))
	assert.NotEqual(t, second, load())
}
