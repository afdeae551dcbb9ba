package viewer

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

const (
	tokenParameter = "token"
	// cookieAge is the most that browsers allow.
	cookieAge = 400 * 24 * time.Hour
)

// Token is the secret that a viewer asks for. The empty token lets everybody in.
type Token string

var tokenPattern = regexp.MustCompile(`^[A-Za-z0-9_-]{16,256}$`)

// NewToken returns a random token.
func NewToken() Token { return Token(rand.Text()) }

// LoadToken returns the token that a file holds, so that addresses and cookies outlive a restart. It writes a new one if the
// file is missing or damaged, or if another user could have read or written it.
func LoadToken(path string) (Token, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && isPrivate(info) {
		data, err := os.ReadFile(path)
		if text := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff")); err == nil && tokenPattern.MatchString(text) {
			return Token(text), nil
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	token := NewToken()
	_, err = fmt.Fprintln(file, token)
	return token, errors.Join(err, file.Close())
}

func (t Token) is(text string) bool { return subtle.ConstantTimeCompare([]byte(t), []byte(text)) == 1 }

// cookieName differs for each token, since a browser shares one host's cookies among all of its ports.
func (t Token) cookieName() string {
	hash := sha256.Sum256([]byte(t))
	return "jvmtap-" + hex.EncodeToString(hash[:4])
}

// require passes on the requests that have the token: in the address, which also sets a cookie; in that cookie; or as a bearer token.
func (t Token) require(next http.Handler) http.Handler {
	if t == "" {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		cookie, err := r.Cookie(t.cookieName())
		bearer, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		switch {
		case t.is(strings.TrimSpace(r.URL.Query().Get(tokenParameter))):
			http.SetCookie(w, &http.Cookie{
				Name: t.cookieName(), Value: string(t), Path: "/", MaxAge: int(cookieAge.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
			})
		case err == nil && t.is(cookie.Value), t.is(bearer):
		default:
			refuse(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// refuse asks for the token, with a form that leads back to the same address.
func refuse(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	if strings.HasPrefix(r.URL.Path, "/api/") {
		http.Error(w, "The viewer's token has changed. Load the page again.", http.StatusUnauthorized)
		return
	}
	others := r.URL.Query()
	wrong := others.Has(tokenParameter)
	others.Del(tokenParameter)
	setHeaders(w.Header(), "text/html; charset=utf-8")
	w.WriteHeader(http.StatusUnauthorized)
	_ = templates.ExecuteTemplate(w, "token", struct {
		Wrong  bool
		Others url.Values
	}{wrong, others})
}
