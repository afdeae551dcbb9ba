package waiting

import (
	"time"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// javaStack makes a stack of Java methods, innermost first.
func javaStack(methods ...string) (stack model.Stack) {
	for _, name := range methods {
		stack = append(stack, &model.Location{Kind: model.Interpreted, Lines: []model.Line{{Function: &model.Function{Name: name, Java: true}}}})
	}
	return stack
}

var epoch = time.Unix(1_000_000, 0)

// sleepIn makes an unthinned wait in a method, between two milliseconds after epoch.
func sleepIn(method string, kind unwinder.WaitKind, from, to time.Duration) *wait {
	length := (to - from) * time.Millisecond
	w := &wait{
		Wait:  unwinder.Wait{End: epoch.Add(to * time.Millisecond), Kind: kind, Slept: length, SleptWeight: length, Whole: length},
		place: newPlace(kind, false, javaStack(method, "app.Task.run", "java.util.concurrent.ThreadPoolExecutor.runWorker")),
	}
	w.labels = labelsOf(w)
	return w
}
