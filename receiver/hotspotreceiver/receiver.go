//go:build linux && amd64

package hotspotreceiver

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/otlp"
)

const (
	// flushTimeout is how long the Shutdowns of all signals together wait for the pipelines to take what is left.
	flushTimeout = 15 * time.Second
	// sameShutdown is how soon one signal's Shutdown must follow another's to share its last interval.
	sameShutdown = time.Second
	// settleTime is how long the engine keeps collecting a signal that was shut down. A reload cannot be told from the
	// collector's exit, and in either case an immediate restart would be wasted.
	settleTime = 30 * time.Second
)

// sharedReceiver is one engine with an outlet for each signal. The collector creates, starts and shuts down each signal
// separately, and in a partial reload only some of them.
type sharedReceiver struct {
	config      *Config
	settings    receiver.Settings
	startEngine startEngine
	forget      func()
	// outlets are the started ones. The engine's sink takes outletsMu, so it is never held around a call of the engine.
	outletsMu sync.Mutex
	outlets   []*outlet

	mu sync.Mutex
	// unstarted counts the signals that are created, and neither started nor shut down.
	unstarted int
	engine    runningEngine
	// served are the signals that the engine was started for.
	served    map[pipeline.Signal]bool
	telemetry *metadata.TelemetryBuilder
	flushed   time.Time
	waited    time.Duration
	settle    *time.Timer
}

// signalReceiver is the component of one signal.
type signalReceiver struct {
	shared           *sharedReceiver
	outlet           *outlet
	started, stopped bool
}

func (s *signalReceiver) Start(context.Context, component.Host) error {
	r := s.shared
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.started || s.stopped {
		return nil
	}
	if err := s.outlet.start(r.settings); err != nil {
		return err
	}
	s.started, r.flushed, r.waited = true, time.Time{}, 0
	r.unstarted--
	r.setOutlets(append(r.outlets, s.outlet))
	// The first engine waits for the last signal, so that it is started once.
	if r.served[s.outlet.signal] || r.engine == nil && r.unstarted > 0 {
		return nil
	}
	return r.restart()
}

func (s *signalReceiver) Shutdown(ctx context.Context) error {
	r := s.shared
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.stopped {
		return nil
	}
	s.stopped = true
	var err error
	if s.started {
		err = r.detach(ctx, s.outlet)
	} else {
		r.unstarted--
	}
	if len(r.outlets) == 0 && r.unstarted == 0 {
		r.forget()
	}
	return err
}

// detach delivers the last interval to an outlet and removes it. Its pipelines may stop as soon as this returns.
func (r *sharedReceiver) detach(ctx context.Context, out *outlet) (err error) {
	flushed, hasLastInterval := false, time.Since(r.flushed) < sameShutdown
	if len(r.outlets) == 1 {
		if hasLastInterval {
			// All signals end at the same moment. An exporter that they share may have stopped since.
			r.setOutlets(nil)
		}
		err = r.stop()
	} else if r.engine != nil {
		if !hasLastInterval {
			r.engine.Flush()
			r.flushed, flushed = time.Now(), true
		}
		r.settleLater()
	}
	r.setOutlets(slices.DeleteFunc(slices.Clone(r.outlets), func(other *outlet) bool { return other == out }))

	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, max(flushTimeout-r.waited, time.Second))
	defer cancel()
	out.close(ctx)
	if flushed {
		// An exporter that several signals share, such as file, stops with the first of them.
		for _, other := range r.outlets {
			other.drain(ctx)
		}
	}
	r.waited += time.Since(began)
	return err
}

func (r *sharedReceiver) setOutlets(outlets []*outlet) {
	r.outletsMu.Lock()
	defer r.outletsMu.Unlock()
	r.outlets = outlets
}

func (r *sharedReceiver) running() bool {
	r.outletsMu.Lock()
	defer r.outletsMu.Unlock()
	return len(r.outlets) > 0
}

func (r *sharedReceiver) consumed() map[pipeline.Signal]bool {
	signals := map[pipeline.Signal]bool{}
	for _, out := range r.outlets {
		signals[out.signal] = true
	}
	return signals
}

// settleLater restarts the engine without the signals that have not come back by then.
func (r *sharedReceiver) settleLater() {
	if r.settle != nil {
		r.settle.Stop()
	}
	r.settle = time.AfterFunc(settleTime, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if maps.Equal(r.served, r.consumed()) {
			return
		}
		r.waited = 0
		if err := r.restart(); err != nil {
			r.settings.Logger.Error("Cannot restart after a reload; trying again soon", zap.Error(err))
			r.settleLater()
		}
	})
}

// restart replaces the engine with one that attaches what the outlets consume.
func (r *sharedReceiver) restart() error {
	if err := r.stop(); err != nil {
		r.settings.Logger.Warn("Collection failed to stop cleanly before a reload", zap.Error(err))
	}
	signals := r.consumed()
	options, optionsErr := r.config.engineOptions(signals)
	telemetry, telemetryErr := metadata.NewTelemetryBuilder(r.settings.TelemetrySettings)
	if err := errors.Join(optionsErr, telemetryErr); err != nil {
		return err
	}
	options.Logger = r.settings.Logger
	converter := otlp.NewConverter(r.config.Config, r.settings.BuildInfo.Version)
	running, err := r.startEngine(options, func(reports []model.Report) {
		r.outletsMu.Lock()
		defer r.outletsMu.Unlock()
		for _, out := range r.outlets {
			out.offer(converter, reports)
		}
	})
	if err != nil {
		return err
	}
	r.engine, r.served, r.telemetry = running, signals, telemetry
	return observeStats(telemetry, r.settings.ID, running.Stats)
}

func (r *sharedReceiver) stop() error {
	if r.settle != nil {
		r.settle.Stop()
	}
	if r.engine == nil {
		return nil
	}
	r.telemetry.Shutdown()
	err := r.engine.Close()
	r.engine, r.served = nil, nil
	return err
}
