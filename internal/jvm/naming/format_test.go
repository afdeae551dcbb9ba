package naming

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
)

func TestFormatStackIsJavasFormat(t *testing.T) {
	java := func(name, file string, line int, native bool) model.Line {
		return model.Line{Function: &model.Function{Name: name, File: file, Java: true, Native: native}, Number: line}
	}
	stack := model.Stack{
		model.Synthetic(model.Native, "read"),
		{Kind: model.Stub, Lines: []model.Line{java("a.In.read", "In.java", 0, true)}},
		{Kind: model.C2, Lines: []model.Line{
			java("a.B.inlined", "B.java", 7, false), java("a.B$$Lambda.run", "", 0, false),
			java("java.lang.invoke.LambdaForm$MH.invoke", "", 0, false), java("a.B.noLines", "B.java", 0, false),
		}},
		{Kind: model.Interpreted, Lines: []model.Line{java("a.Generated.run", "", 0, false)}},
		truncated,
	}
	assert.Equal(t, "\tat a.In.read(Native Method)\n\tat a.B.inlined(B.java:7)\n\tat a.B.noLines(B.java)\n"+
		"\tat a.Generated.run(Unknown Source)\n\tat [truncated]\n", FormatStack(stack))
}
