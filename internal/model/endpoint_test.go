package model

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRoutesKeepTheirNames(t *testing.T) {
	for _, name := range []string{
		"GET", "GET /", "GET /*", "GET /orders/{id}", "POST /api/v2/orders/{orderId}/line-items", "GET /v1.1/files/{*path}", "GET /static/**",
		"GET /apis/v1beta1/oauth2/s3/k8s/ec2/i18n", "GET /users/:id/feed", "GET /index.html", "shop.v1.OrderService/GetOrderById", "orders process",
		"ReportJob.rebuildSearchIndex", "tasks.scheduled.execution", "GET /größe", "GET /exportToPDF", "query getUserByID", "GET /healthchecks",
	} {
		assert.Equal(t, name, EndpointName(name))
	}
}

func TestURLsLoseTheirIDs(t *testing.T) {
	for url, route := range map[string]string{
		"GET /orders/17":                        "GET /orders/{id}",
		"GET /search?q=secret#top":              "GET /search",
		"GET /cart;jsessionid=abc":              "GET /cart",
		"GET https://ann:pw@shop.example/cart":  "GET /cart",
		"GET /users/ann@example.com/orders/A-7": "GET /users/{id}/orders/{id}",
		"GET /users/ann%40example.com":          "GET /users/{id}",
		"GET /reports/2024-01-31.pdf":           "GET /reports/{id}",
		"GET /users/user42":                     "GET /users/{id}",
		"GET /blobs/deadbeefcafe":               "GET /blobs/{id}",
		`GET /orders/{id:\d{1,9}?}/items`:       "GET /orders/{id}/items",
		"GET /orders/{12345}":                   "GET /orders/{id}",
		"process order 99":                      "process order {id}",
		"GET /a\x1b[m\n":                        "GET /a\ufffd[m\ufffd",
		"GET " + strings.Repeat("/orders", 40):  "GET " + strings.Repeat("/orders", 16) + "/…",
	} {
		assert.Equal(t, route, EndpointName(url), url)
	}
}

func TestRandomIDsDoNotGetThrough(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	bytes := func(n int) (b []byte) {
		for range n {
			b = append(b, byte(random.Uint32()))
		}
		return b
	}
	const tries = 5000
	for kind, c := range map[string]struct {
		id func() string
		// Now and then, random letters look like a name.
		mayPass int
	}{
		"number": {id: func() string { return fmt.Sprint(random.Uint64() >> random.IntN(64)) }},
		"UUID":   {id: func() string { return fmt.Sprintf("%x-%x-%x-%x-%x", bytes(4), bytes(2), bytes(2), bytes(2), bytes(6)) }},
		"hex":    {id: func() string { return fmt.Sprintf("%X", bytes(4+random.IntN(30))) }},
		"e-mail": {id: func() string { return fmt.Sprintf("%c@example.org", 'a'+random.IntN(26)) }},
		"base64": {id: func() string { return base64.RawURLEncoding.EncodeToString(bytes(16)) }, mayPass: tries / 100},
	} {
		var passed []string
		for range tries {
			if name := EndpointName("GET /orders/" + c.id() + "/items?key=" + c.id()); name != "GET /orders/{id}/items" {
				passed = append(passed, name)
			}
		}
		assert.LessOrEqual(t, len(passed), c.mayPass, "%s: %q", kind, passed)
		t.Logf("%d of %d %s ids got through", len(passed), tries, kind)
	}
}

func FuzzEndpointName(f *testing.F) {
	for _, seed := range []string{"GET /orders/{id:[0-9]{4}}", "GET http://a@b/c?d=1", "\xff/v12345/\x00", strings.Repeat("é/", 99)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spanName string) {
		name := EndpointName(spanName)
		require.True(t, utf8.ValidString(name))
		require.LessOrEqual(t, utf8.RuneCountInString(name), MaxEndpointLength)
		require.False(t, strings.ContainsFunc(name, unicode.IsControl))
		require.NotRegexp(t, `[@%=]|\d{4}`, name)
	})
}
