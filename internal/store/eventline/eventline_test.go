package eventline

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

// plainly reads a line with the standard library alone, and remembers nothing.
func plainly(text string) *Line {
	fields := strings.SplitN(text, "\t", 5)
	if len(fields) < 5 {
		return nil
	}
	micros, atErr := strconv.ParseInt(fields[0], 10, 64)
	jvm, jvmOK := model.ParseJVMID(fields[2])
	value, valueErr := strconv.ParseInt(fields[3], 10, 64)
	unquoted, textErr := strconv.Unquote(fields[4])
	if atErr != nil || !jvmOK || valueErr != nil || textErr != nil {
		return nil
	}
	return &Line{time.UnixMicro(micros).UTC(), fields[1], jvm, value, unquoted}
}

func TestLinesComeBackWhateverCameBefore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var parser Parser
	for range 3 * maxRemembered {
		want := Line{
			At: time.UnixMicro(random.Int64N(1 << 52)).UTC(), Kind: []string{"pause", "pauses", ""}[random.IntN(3)],
			JVM: model.JVMID{PID: random.Int64N(3), Instance: "0123abcd"}, Value: int64(random.Uint64()) >> random.IntN(64),
			Text: "a\t\"\n" + strconv.Itoa(random.IntN(1<<random.IntN(30))),
		}
		text := Append(nil, want)[1:]
		require.Equal(t, &want, parser.Parse(text))
		require.Nil(t, parser.Parse(text[:random.IntN(len(text))]), "a torn line")
		text[random.IntN(len(text))] = "\t-+9x"[random.IntN(5)]
		require.Equal(t, plainly(string(text)), parser.Parse(text), "%q", text)
	}
	require.Len(t, parser.texts.known, maxRemembered)
}

func FuzzParse(f *testing.F) {
	f.Add("1\tpause\t7\t5\t\"a\\n\"\n-1\tpause\t7.0123abcd\t9223372036854775807\t\"a\\n\"")
	f.Fuzz(func(t *testing.T, text string) {
		var parser Parser
		for line := range strings.SplitSeq(text, "\n") {
			require.Equal(t, plainly(line), parser.Parse([]byte(line)))
		}
	})
}
