package setting

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const day = 24 * time.Hour

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "7d": 7 * day, "1.5d": 36 * time.Hour, ".5d": 12 * time.Hour, "2w": 14 * day, "-1d12h": -36 * time.Hour,
	} {
		got, err := Duration(text)
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "7", "d", "7 d", "7D", "7days", "1y", "1,5d", "1.5.5d", "999999d"} {
		_, err := Duration(text)
		assert.ErrorContains(t, err, "such as 90s or 7d", text)
	}
}

func TestTermsAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		weeks, days, rest := random.Int64N(100), random.Int64N(1000), time.Duration(random.Int64N(int64(day)))
		got, err := Duration(fmt.Sprintf("%dw%dd%s", weeks, days, rest))
		require.NoError(t, err)
		require.Equal(t, time.Duration(7*weeks+days)*day+rest, got)
	}
}

func FuzzDurationKeepsGosMeaning(f *testing.F) {
	f.Add("1h2.5m")
	f.Add("1w.d")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Duration(text)
		if want, goErr := time.ParseDuration(text); goErr == nil {
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	})
}

func TestPath(t *testing.T) {
	for path, want := range map[string]string{
		"~": "/home/a", "~/b/c": "/home/a/b/c", "$HOME/b": "/home/a/b", "": "", "./~/b": "./~/b", "/b/~": "/b/~", "$HOMEWORK": "$HOMEWORK",
	} {
		got, err := Path(path, func() (string, error) { return "/home/a", nil })
		require.NoError(t, err)
		assert.Equal(t, want, got, path)
	}
	_, err := Path("~/b", func() (string, error) { return "", errors.New("$HOME is not defined") })
	assert.ErrorContains(t, err, "write the whole path")
	_, err = Path("~bob/b", nil)
	assert.ErrorContains(t, err, "write the whole path")
}
