package oops

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/remote"
)

func TestSourceNames(t *testing.T) {
	for internal, source := range map[string]string{
		"java/lang/Thread": "java.lang.Thread", "[[La/B$C;": "a.B$C[][]", "[B": "byte[]", "B": "B", "[LB;": "B[]",
		"a/B$$Lambda$12+0x0000000800c01000": "a.B$$Lambda", "a/B$$Lambda+0x00007f1c": "a.B$$Lambda", "a/B$$Lambda$7": "a.B$$Lambda",
		"jdk/proxy2/$Proxy31": "jdk.proxy.$Proxy", "a/Base64": "a.Base64", "a/B$1": "a.B$1",
	} {
		assert.Equal(t, source, SourceName(internal))
	}
}

func FuzzSourceName(f *testing.F) {
	for _, seed := range []string{"[[La/B$$Lambda$1+0xff;", "\xed\xa0\xbd/\xe0", "jdk/proxy1/$Proxy2"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		text := remote.DecodeModifiedUTF8(raw)
		name := SourceName(text)
		require.True(t, utf8.ValidString(name))
		require.NotContains(t, name, "/")
		require.LessOrEqual(t, len(name), 2*len(text)+len("boolean"))
	})
}
