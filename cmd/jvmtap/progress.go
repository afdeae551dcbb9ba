package main

import (
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/internal/terminal"
)

// showProgress shows the time that a job has taken and a note, on a terminal, until stop is called.
// A job that ends within a second shows nothing.
func showProgress(note func() string) (stop func()) {
	const quiet, redraw = time.Second, 250 * time.Millisecond
	started, stopped := time.Now(), make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		defer terminal.EndProgress()
		for wait := quiet; ; wait = redraw {
			select {
			case <-stopped:
				return
			case <-time.After(wait):
				terminal.ShowProgress(time.Since(started), 0, note())
			}
		}
	})
	return func() {
		close(stopped)
		drawing.Wait()
	}
}

// withProgress runs a job that cannot say how far it is.
func withProgress[T any](doing string, job func() (T, error)) (T, error) {
	defer showProgress(func() string { return doing })()
	return job()
}
