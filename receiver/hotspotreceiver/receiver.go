package hotspotreceiver

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/receiver"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/otlp"
)

// flushTimeout is how long Shutdown waits for the pipelines to take what is left.
const flushTimeout = 15 * time.Second

// sharedReceiver is one engine with an outlet for each signal. The collector starts and shuts it
// down once for each. All pipelines are running only from the last Start to the first Shutdown, so
// that is when the engine runs.
type sharedReceiver struct {
	config      *Config
	settings    receiver.Settings
	startEngine startEngine
	forget      func()
	outlets     []*outlet

	mu        sync.Mutex
	starts    int
	stopped   bool
	engine    runningEngine
	telemetry *metadata.TelemetryBuilder
	cancel    context.CancelFunc
}

func (r *sharedReceiver) Start(context.Context, component.Host) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.starts++; r.starts != len(r.outlets) || r.stopped {
		return nil
	}
	consumed := map[pipeline.Signal]bool{}
	for _, out := range r.outlets {
		consumed[out.signal] = true
	}
	options, err := r.config.engineOptions(consumed)
	if err != nil {
		return err
	}
	options.Logger = r.settings.Logger
	if r.telemetry, err = metadata.NewTelemetryBuilder(r.settings.TelemetrySettings); err != nil {
		return err
	}

	var ctx context.Context
	ctx, r.cancel = context.WithCancel(context.Background())
	for _, out := range r.outlets {
		out.start(ctx, r.settings, r.telemetry.HotspotRefused)
	}
	converter := otlp.NewConverter(r.config.Config, r.settings.BuildInfo.Version)
	running, err := r.startEngine(options, func(reports []model.Report) {
		for _, out := range r.outlets {
			out.offer(converter, reports)
		}
	})
	if err != nil {
		return err
	}
	r.engine = running
	return observeStats(r.telemetry, r.settings.ID, running.Stats)
}

func (r *sharedReceiver) Shutdown(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopped {
		return nil
	}
	r.stopped = true
	r.forget()
	if r.cancel == nil {
		return nil
	}
	defer r.cancel()
	r.telemetry.Shutdown()
	var err error
	if r.engine != nil {
		err = r.engine.Close()
	}
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	var flushes sync.WaitGroup
	for _, out := range r.outlets {
		close(out.queue)
		flushes.Go(func() { out.await(ctx) })
	}
	flushes.Wait()
	return err
}
