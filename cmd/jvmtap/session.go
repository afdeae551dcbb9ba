package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

// defaultBudget is the percentage of a JVM's CPU time that its probes may cost. It is higher than a collector's, since
// a command is short and attended.
const defaultBudget = 10

const budgetUsage = "limit the probes' cost to this `percent` of the JVM's CPU time, by sampling the most expensive; 0 is no limit"

// everyCause returns thresholds that select every wait of at least the given length, except idle ones.
func everyCause(threshold time.Duration) map[model.WaitCause]time.Duration {
	thresholds := map[model.WaitCause]time.Duration{}
	for _, cause := range model.WaitCauses {
		if cause != model.CauseIdle {
			thresholds[cause] = threshold
		}
	}
	return thresholds
}

// session is the engine at work on one process.
type session struct {
	engine   *engine.Engine
	warnings *warnings
}

// startSession calls take from another goroutine, once an interval, until close.
func startSession(pid model.PID, options engine.Options, take func(model.Report)) (*session, error) {
	s := &session{warnings: &warnings{LevelEnabler: zap.WarnLevel}}
	options.Filter, options.Logger = discovery.Filter{Include: []discovery.Matcher{{PID: pid}}}, zap.New(s.warnings)
	options.DebugDirs, options.BudgetName = debugDirs, "--budget"
	var err error
	s.engine, err = engine.Start(options, func(reports []model.Report) {
		for _, report := range reports {
			take(report)
		}
	})
	return s, err
}

// attach is startSession for a JVM that runs already. It returns when the JVM is being observed.
func attach(ctx context.Context, process *discovery.Process, options engine.Options, take func(model.Report)) (*session, error) {
	s, err := startSession(process.Resource.PID, options, take)
	if err != nil {
		return nil, err
	}
	for err == nil {
		if stats := s.engine.Stats(); stats.JVMs > 0 {
			return s, nil
		} else if stats.Unreadable > 0 {
			err = silentExit(exitFailed) // The engine's warning has the reason.
			break
		}
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-process.Done():
			err = fmt.Errorf("process %d: %w", process.Resource.PID, discovery.ErrNoProcess)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil, errors.Join(err, s.engine.Close())
}

// close delivers the last interval, and says what was lost.
func (s *session) close() error {
	err := s.engine.Close()
	dropped := s.engine.Stats().Dropped
	for _, limit := range slices.Sorted(maps.Keys(dropped)) {
		if dropped[limit] > 0 {
			say("%d samples or events were dropped: %s", dropped[limit], limit)
		}
	}
	return err
}

// await shows progress until the duration has passed, ctx ends or ended is closed. A duration of 0 never passes.
func await(ctx context.Context, ended <-chan struct{}, duration time.Duration, note func() string) {
	if duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, duration)
		defer cancel()
	}
	if note != nil {
		defer terminal.EndProgress()
	}
	for started := time.Now(); ; {
		if note != nil {
			terminal.ShowProgress(time.Since(started), duration, note())
		}
		select {
		case <-ctx.Done():
			return
		case <-ended:
			return
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// warnings turns the engine's log into lines on standard error.
type warnings struct {
	zapcore.LevelEnabler
	// While held is set, the last line is stored instead of printed, since it would corrupt a full-screen display.
	held atomic.Bool
	last atomic.Value
}

func (w *warnings) With([]zapcore.Field) zapcore.Core { return w }
func (w *warnings) Sync() error                       { return nil }

func (w *warnings) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if !w.Enabled(entry.Level) {
		return checked
	}
	return checked.AddCore(entry, w)
}

func (w *warnings) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	text, values := entry.Message, zapcore.NewMapObjectEncoder()
	for _, field := range fields {
		field.AddTo(values)
		if values.Fields[field.Key] != nil && field.Key != "pid" {
			text += fmt.Sprint(": ", values.Fields[field.Key])
		}
	}
	w.last.Store(text)
	if !w.held.Load() {
		say("%s", text)
	}
	return nil
}
