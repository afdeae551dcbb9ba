// Package record runs the engine on the JVMs that a test started, and keeps what it reports.
package record

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/jvm/discovery"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// Recording is a running engine. It is stopped when its test ends.
type Recording struct {
	Engine *engine.Engine
	// Log is the engine's own log.
	Log *observer.ObservedLogs
	// Stop takes the last interval and detaches. It may be called more than once.
	Stop func()

	t       testing.TB
	mu      sync.Mutex
	reports []model.Report
}

// Start observes these JVMs alone, or else what options.Filter includes, and waits until they are attached.
// Interval and MaxDepth have defaults.
func Start(t testing.TB, options engine.Options, jvms ...*jvmtest.JVM) *Recording {
	t.Helper()
	jvmtest.RequireRoot(t)
	for _, jvm := range jvms {
		options.Filter.Include = append(options.Filter.Include, discovery.Matcher{PID: model.PID(jvm.PID)})
	}
	require.NotEmpty(t, options.Filter.Include, "a test observes only the JVMs that it started")
	if options.Interval == 0 {
		options.Interval = 200 * time.Millisecond
	}
	if options.MaxDepth == 0 {
		options.MaxDepth = 2048
	}
	core, log := observer.New(zap.InfoLevel)
	if options.Logger != nil {
		core = zapcore.NewTee(core, options.Logger.Core())
	}
	options.Logger = zap.New(core)
	r := &Recording{t: t, Log: log}
	var err error
	r.Engine, err = engine.Start(options, func(reports []model.Report) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.reports = append(r.reports, reports...)
	})
	require.NoError(t, err)
	r.Stop = sync.OnceFunc(func() { require.NoError(t, r.Engine.Close()) })
	t.Cleanup(r.Stop)
	if len(jvms) > 0 {
		r.Until("the JVMs to be attached", func() bool {
			require.Zero(t, r.Engine.Stats().Unreadable, "%v", log.All())
			attached := log.FilterMessage("Observing a JVM").Len()
			for _, jvm := range jvms {
				require.False(t, attached < len(jvms) && jvm.Exited(), "%s ended too soon: %q", jvm.JDK, jvm.Lines())
			}
			return attached == len(jvms)
		})
	}
	return r
}

// Until waits for something that must happen.
func (r *Recording) Until(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(jvmtest.Patience); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s; stats %+v; log %v", what, r.Engine.Stats(), r.Log.All())
		}
	}
}

// Reports returns a JVM's reports so far, or those of all if pid is 0.
func (r *Recording) Reports(pid int) []model.Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.reports), func(report model.Report) bool {
		return pid != 0 && report.Resource.PID != model.PID(pid)
	})
}

// Samples returns the samples so far of a JVM's profiles of one type.
func (r *Recording) Samples(pid int, profileType model.ProfileType) Samples {
	var samples Samples
	for _, report := range r.Reports(pid) {
		samples = append(samples, samplesIn(report, profileType)...)
	}
	return samples
}

func samplesIn(report model.Report, profileType model.ProfileType) (samples Samples) {
	for _, profile := range report.Profiles {
		if profile.Type == profileType {
			samples = append(samples, profile.Samples...)
		}
	}
	return samples
}

// CPU waits until the threads whose names start with a prefix have this many CPU samples, and returns them.
func (r *Recording) CPU(pid int, threadPrefix string, count int64) Samples {
	r.t.Helper()
	// Each report is read once. Copying all samples at each look would starve the engine, which shares this process.
	var samples Samples
	read := 0
	r.Until("samples of "+threadPrefix, func() bool {
		for _, report := range r.Reports(pid)[read:] {
			samples, read = append(samples, samplesIn(report, model.CPU).OfThreads(threadPrefix)...), read+1
		}
		return samples.Count() >= count
	})
	return samples
}
