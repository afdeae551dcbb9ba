package browser

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var durationPattern = regexp.MustCompile(`[-+]?[\d.]+ (µs|ms|s|min)\b( \d+ s\b)?`)

// Duration reads the first duration in a text of the page.
func Duration(t testing.TB, text string) time.Duration {
	t.Helper()
	length, err := time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(durationPattern.FindString(text)))
	require.NoError(t, err, "no duration in %q", text)
	return length
}
