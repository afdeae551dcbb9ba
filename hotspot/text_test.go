package hotspot

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// encodeModifiedUTF8 follows the description of DataOutput.writeUTF.
func encodeModifiedUTF8(text string) (encoded []byte) {
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case unit >= 1 && unit < 0x80:
			encoded = append(encoded, byte(unit))
		case unit < 0x800:
			encoded = append(encoded, 0xc0|byte(unit>>6), 0x80|byte(unit&0x3f))
		default:
			encoded = append(encoded, 0xe0|byte(unit>>12), 0x80|byte(unit>>6&0x3f), 0x80|byte(unit&0x3f))
		}
	}
	return encoded
}

func TestAnyTextSurvivesModifiedUTF8(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	for range 2000 {
		runes := make([]rune, random.IntN(12))
		for i := range runes {
			runes[i] = random.Int32N(utf8.MaxRune+1) >> random.IntN(22)
		}
		require.Equal(t, string(runes), decodeModifiedUTF8(encodeModifiedUTF8(string(runes))))
	}
}

func TestSourceNames(t *testing.T) {
	for internal, source := range map[string]string{
		"java/lang/Thread": "java.lang.Thread", "[[La/B$C;": "a.B$C[][]", "[B": "byte[]", "B": "B", "[LB;": "B[]",
		"a/B$$Lambda$12+0x0000000800c01000": "a.B$$Lambda", "a/B$$Lambda+0x00007f1c": "a.B$$Lambda", "a/B$$Lambda$7": "a.B$$Lambda",
		"jdk/proxy2/$Proxy31": "jdk.proxy.$Proxy", "a/Base64": "a.Base64", "a/B$1": "a.B$1",
	} {
		assert.Equal(t, source, sourceName(internal))
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"[[La/B$$Lambda$1+0xff;", "\xc0\x80\xed\xa0\xbd\xed\xb8\x80", "\xed\xa0\xbd/\xe0", "jdk/proxy1/$Proxy2"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		text := decodeModifiedUTF8(raw)
		require.True(t, utf8.ValidString(text))
		require.LessOrEqual(t, len(text), 3*len(raw))
		require.Equal(t, text, decodeModifiedUTF8(encodeModifiedUTF8(text)))
		name := sourceName(text)
		require.True(t, utf8.ValidString(name))
		require.False(t, strings.Contains(name, "/"))
		require.LessOrEqual(t, len(name), 2*len(text)+len("boolean"))
	})
}
