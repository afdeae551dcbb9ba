package remote

import (
	"math/rand/v2"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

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
		require.Equal(t, string(runes), DecodeModifiedUTF8(encodeModifiedUTF8(string(runes))))
	}
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"[[La/B$$Lambda$1+0xff;", "\xc0\x80\xed\xa0\xbd\xed\xb8\x80", "\xed\xa0\xbd/\xe0", "jdk/proxy1/$Proxy2"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		text := DecodeModifiedUTF8(raw)
		require.True(t, utf8.ValidString(text))
		require.LessOrEqual(t, len(text), 3*len(raw))
		require.Equal(t, text, DecodeModifiedUTF8(encodeModifiedUTF8(text)))
	})
}
