package observed

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// ErrPanic means that the work on one JVM met a bug of ours.
var ErrPanic = errors.New("a bug in jvmtap; please report it")

// Guard turns a panic into ErrPanic. What a JVM holds in its memory must not be able to end the collector.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: panic: %v\n%s", ErrPanic, cause, debug.Stack())
		}
	}()
	return work()
}

// inParallel is for calls that mostly wait for the kernel's grace periods.
func inParallel[T any](items []T, call func(T) error) error {
	results := make(chan error)
	for _, item := range items {
		go func() { results <- Guard(func() error { return call(item) }) }()
	}
	errs := make([]error, len(items))
	for i := range errs {
		errs[i] = <-results
	}
	return errors.Join(errs...)
}
