package terminal

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSafe(t *testing.T) {
	assert.Equal(t, "Größe 日本 🎉", Safe("Größe 日本 🎉"))
	assert.Equal(t, `\u001b]0;x\u0007\u000d\u0009\u007f\u009b\u202e\u2028`+"\uFFFD", Safe("\x1b]0;x\a\r\t\x7f\u009b\u202e\u2028\x9b"))
}

func FuzzTextStaysText(f *testing.F) {
	f.Add("\x1b[2J\u009b\n\x00\\\u202e\xff\"")
	f.Fuzz(func(t *testing.T, text string) {
		var encoded strings.Builder
		require.NoError(t, WriteJSON(&encoded, text))
		for _, printed := range []string{Safe(text), strings.TrimSuffix(encoded.String(), "\n")} {
			require.True(t, utf8.ValidString(printed))
			require.False(t, strings.ContainsFunc(printed, unicode.IsControl), "%q", printed)
		}
		var decoded string
		require.NoError(t, json.Unmarshal([]byte(encoded.String()), &decoded))
		require.Equal(t, string([]rune(text)), decoded)
	})
}

func TestShortForms(t *testing.T) {
	for size, want := range map[int64]string{0: "0B", 999: "999B", 1536: "1.5K", 64 << 20: "64M", 1000 << 20: "1.0G"} {
		assert.Equal(t, want, Bytes(size))
	}
	for age, want := range map[time.Duration]string{312500 * time.Millisecond: "5m12s", 125 * time.Minute: "2h5m", 76 * time.Hour: "3d4h"} {
		assert.Equal(t, want, Age(age))
	}
	assert.Equal(t, []string{"…ße.run", "a.run"}, []string{KeepEnd("a.Größe.run", 7), KeepEnd("a.run", 7)})
}
