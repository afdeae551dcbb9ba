package events

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
)

func TestOnlyAThreadThatHasToStopIsAStraggler(t *testing.T) {
	start := time.Unix(100, 0)
	wait := model.Span{Start: start, End: start.Add(time.Second)}
	for _, c := range []struct {
		// frames has the leaf first. A Java method has a dot, and a native one also ends with 0.
		frames string
		millis time.Duration
		want   bool
	}{
		{"A.loop", 900, true},
		{"memmove JVM_ArrayCopy System.arraycopy0 A.run", 900, true},
		{"A.loop", 20, false},
		{"A.loop", 1010, false},
		{"deflate Deflater.deflate0 A.run", 900, false},
		{"futex SafepointSynchronize::block A.run", 900, false},
		{"Compile::Optimize", 900, false},
	} {
		sample := model.Sample{Times: []time.Time{start.Add(c.millis * time.Millisecond)}}
		for name := range strings.FieldsSeq(c.frames) {
			function := &model.Function{Name: name, Java: strings.Contains(name, "."), Native: strings.HasSuffix(name, "0")}
			sample.Stack = append(sample.Stack, &model.Location{Lines: []model.Line{{Function: function}}})
		}
		_, found := findStraggler(wait, []model.Sample{sample})
		assert.Equal(t, c.want, found, "%+v", c)
	}
}
