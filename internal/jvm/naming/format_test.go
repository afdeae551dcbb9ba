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

func TestGuessesStayMarked(t *testing.T) {
	guess := func(name string) *model.Location {
		java := func(name string) model.Line { return model.Line{Function: &model.Function{Name: name, Java: true}} }
		return &model.Location{Kind: model.C2, Lines: []model.Line{java(name), approximate, java("a.B.known")}}
	}
	const marked, known = "\tat a.B.guessed(Unknown Source)\n\tat [approximate]\n", "\tat a.B.known(Unknown Source)\n"
	assert.Equal(t, marked+known, FormatStack(model.Stack{guess("a.B.guessed")}))
	assert.Equal(t, known, FormatStack(model.Stack{guess("a.B$$Lambda.run")}))
	for _, depth := range []int{1, 2} {
		assert.Equal(t, marked, FormatStack(model.Stack{innermost(guess("a.B.guessed"), depth)}))
	}
	assert.Zero(t, model.Stack{guess("a.B.guessed")}.Failure())
}
