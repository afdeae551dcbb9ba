//go:build linux && amd64

package hotspotreceiver

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
)

// These follow the Collector's partial reload. It shuts down the signals whose pipelines changed, and then
// creates and starts the new ones from a config that it has parsed anew.

func TestReloadOfOneSignalLeavesTheOthersRunning(t *testing.T) {
	r, before, after, logs := newRig(t), new(consumertest.TracesSink), new(consumertest.TracesSink), new(consumertest.LogsSink)
	old, l := r.traces(t, before), r.logsTo(t, logs)
	start(t, old, l)
	require.NoError(t, old.Shutdown(t.Context()))
	assert.Equal(t, 1, before.SpanCount(), "it gets its last interval")
	require.False(t, r.engines[0].closed)

	r.config = createDefaultConfig()
	rebuilt := r.traces(t, after)
	start(t, rebuilt)
	require.Len(t, r.engines, 1)
	r.engines[0].sink(interval)
	require.NoError(t, l.Shutdown(t.Context()))
	require.NoError(t, rebuilt.Shutdown(t.Context()))
	assert.True(t, r.engines[0].closed)
	assert.Equal(t, []int{1, 2, 3}, []int{before.SpanCount(), after.SpanCount(), logs.LogRecordCount()})
}

func TestTheFirstShutdownDeliversEverySignal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, stored := newRig(t), new(consumertest.LogsSink)
		slow, err := consumer.NewLogs(func(ctx context.Context, logs plog.Logs) error {
			time.Sleep(100 * time.Millisecond)
			return stored.ConsumeLogs(ctx, logs)
		})
		require.NoError(t, err)
		traces, logs := r.traces(t, consumertest.NewNop()), r.logsTo(t, slow)
		start(t, traces, logs)
		require.NoError(t, traces.Shutdown(t.Context()))
		assert.Equal(t, 1, stored.LogRecordCount(), "an exporter of both signals would stop now")
		require.NoError(t, logs.Shutdown(t.Context()))
	})
}

func TestTheEngineFollowsAddedAndRemovedSignals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, logs := newRig(t), new(consumertest.LogsSink)
		l := r.logsTo(t, logs)
		start(t, l)
		r.config = createDefaultConfig()
		traces := r.traces(t, consumertest.NewNop())
		start(t, traces)
		require.Len(t, r.engines, 2)
		assert.True(t, r.engines[0].closed)
		assert.True(t, r.engines[1].options.Spans && r.engines[1].options.Logs)

		require.NoError(t, traces.Shutdown(t.Context()))
		time.Sleep(time.Hour)
		synctest.Wait()
		require.Len(t, r.engines, 3)
		assert.True(t, r.engines[1].closed)
		assert.False(t, r.engines[2].options.Spans, "nothing is probed for a signal that is gone")
		assert.EqualValues(t, 1, r.value(t, "jvms"))
		require.NoError(t, l.Shutdown(t.Context()))
		assert.Equal(t, 4, logs.LogRecordCount(), "three engines' last intervals, and one flush")
	})
}

func TestAnEngineThatFailsAfterAReloadIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		l, traces := r.logsTo(t, consumertest.NewNop()), r.traces(t, consumertest.NewNop())
		start(t, l, traces)
		r.failure.Store(new(errors.New("out of memory")))
		require.NoError(t, traces.Shutdown(t.Context()))
		time.Sleep(time.Minute - time.Second)
		synctest.Wait()
		assert.Equal(t, 1, r.logs.Len())
		r.failure.Store(nil)
		time.Sleep(time.Hour)
		synctest.Wait()
		assert.Len(t, r.engines, 3)
		require.NoError(t, l.Shutdown(t.Context()))
		assert.True(t, r.engines[2].closed)
	})
}

func TestAnotherConfigGetsAnotherEngine(t *testing.T) {
	r := newRig(t)
	r.traces(t, consumertest.NewNop()) // A dry run, which is never started.
	for depth := range 2 {
		config := createDefaultConfig().(*Config)
		config.MaxDepth += depth
		r.config = config
		c := r.traces(t, consumertest.NewNop())
		require.NoError(t, c.Start(t.Context(), componenttest.NewNopHost()))
		defer func() { require.NoError(t, c.Shutdown(t.Context())) }()
		require.Len(t, r.engines, depth+1)
		assert.Equal(t, config.MaxDepth, r.engines[depth].options.MaxDepth)
	}
}
