//go:build linux && amd64

package hotspotreceiver

import (
	"context"
	"errors"
	"iter"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/metadata"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver/internal/otlp"
)

const (
	// maxQueuedIntervals is how far a pipeline may fall behind before its data is dropped.
	maxQueuedIntervals = 4
	consumeTimeout     = 30 * time.Second
	maxLoggedCauses    = 16
	// lossReminder is how often the log repeats that a pipeline still loses data.
	lossReminder = 10 * time.Minute
	// memoryRefusal is the text of memory_limiter's error, which the Collector does not export.
	memoryRefusal = "data refused due to high memory usage"
	refusalPause  = 250 * time.Millisecond
)

var errBehind = errors.New("the pipeline is too slow: give its exporter a sending_queue, or collect less")

// batch is one call of a consumer.
type batch struct {
	items   int
	consume func(context.Context) error
}

// parcel is an item of the queue: one interval's batches, or a marker whose reached channel is closed on arrival.
type parcel struct {
	batches []batch
	reached chan struct{}
}

// operation is the pair of ObsReport's methods for one signal.
type operation struct {
	start func(*receiverhelper.ObsReport, context.Context) context.Context
	end   func(report *receiverhelper.ObsReport, ctx context.Context, format string, items int, err error)
}

// outlet feeds one signal's pipelines from a goroutine of its own, so that a pipeline that blocks
// holds up neither the engine nor the other signals.
type outlet struct {
	signal  pipeline.Signal
	convert func(*otlp.Converter, []model.Report) []batch
	queue   chan parcel
	done    chan struct{}
	cancel  context.CancelFunc
	// gap is the least time from the end of one delivery to the next.
	gap time.Duration
	// awaited counts the callers that are waiting for the queue to empty.
	awaited atomic.Int32

	operation operation
	report    *receiverhelper.ObsReport
	logger    *zap.Logger
	refused   metric.Int64Counter
	labels    metric.MeasurementOption
	mu        sync.Mutex
	logged    map[string]bool
	// lost counts the items that were lost in all, and told is when a loss was last logged.
	lost int
	told time.Time
}

func newOutlet[T any](signal pipeline.Signal, convert func(*otlp.Converter, []model.Report) iter.Seq[T],
	count func(T) int, consume func(context.Context, T) error, op operation,
) *outlet {
	return &outlet{
		signal: signal, operation: op, queue: make(chan parcel, maxQueuedIntervals), done: make(chan struct{}), logged: map[string]bool{},
		convert: func(converter *otlp.Converter, reports []model.Report) []batch {
			var batches []batch
			for data := range convert(converter, reports) {
				batches = append(batches, batch{count(data), func(ctx context.Context) error { return consume(ctx, data) }})
			}
			return batches
		},
	}
}

func (o *outlet) start(settings receiver.Settings) error {
	telemetry, telemetryErr := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	report, reportErr := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{ReceiverID: settings.ID, ReceiverCreateSettings: settings})
	if err := errors.Join(telemetryErr, reportErr); err != nil {
		return err
	}
	o.logger, o.refused, o.report = settings.Logger, telemetry.HotspotRefused, report
	o.labels = metric.WithAttributes(receiverLabel(settings.ID), attribute.String("signal", o.signal.String()))
	var ctx context.Context
	ctx, o.cancel = context.WithCancel(context.Background())
	go func() {
		defer close(o.done)
		var due time.Time
		for p := range o.queue {
			if p.reached != nil {
				close(p.reached)
			}
			for _, b := range p.batches {
				if ctx.Err() == nil {
					time.Sleep(time.Until(due))
				}
				ctx := o.operation.start(o.report, ctx)
				o.account(ctx, b, o.deliverPatiently(ctx, b))
				due = time.Now().Add(o.gap)
			}
		}
	}()
	return nil
}

// deliverPatiently retries a batch while memory_limiter refuses it, until newer data needs the room. Other errors are
// not retried: another exporter of the pipeline may have accepted the batch, and would count it twice.
func (o *outlet) deliverPatiently(ctx context.Context, b batch) error {
	for {
		err := deliver(ctx, b)
		if err == nil || !strings.Contains(err.Error(), memoryRefusal) || len(o.queue) == cap(o.queue) || o.awaited.Load() > 0 {
			return err
		}
		time.Sleep(refusalPause)
	}
}

func deliver(ctx context.Context, b batch) error {
	if err := ctx.Err(); err != nil {
		// Shutdown gave up waiting, and the pipeline may have stopped since.
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, consumeTimeout)
	defer cancel()
	return b.consume(ctx)
}

// offer queues one interval. It never blocks.
func (o *outlet) offer(converter *otlp.Converter, reports []model.Report) {
	batches := o.convert(converter, reports)
	if len(batches) == 0 {
		return
	}
	select {
	case o.queue <- parcel{batches: batches}:
	default:
		for _, b := range batches {
			o.account(o.operation.start(o.report, context.Background()), b, errBehind)
		}
	}
}

// account records a batch's outcome in the Collector's telemetry. A non-nil cause means that the batch is lost.
func (o *outlet) account(ctx context.Context, b batch, cause error) {
	o.operation.end(o.report, ctx, metadata.Type.String(), b.items, cause)
	if cause == nil {
		return
	}
	o.refused.Add(context.Background(), int64(b.items), o.labels)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.lost += b.items
	// Treat a cause the same whether or not the error is marked as permanent.
	text := strings.ReplaceAll(cause.Error(), "Permanent error: ", "")
	isNew := !o.logged[text] && len(o.logged) < maxLoggedCauses
	if isNew {
		o.logged[text] = true
	}
	if isNew || time.Since(o.told) >= lossReminder {
		o.told = time.Now()
		o.logger.Warn("A pipeline did not take data, which is lost. Repeats are logged every 10 minutes",
			zap.Stringer("signal", o.signal), zap.Int("items_lost_so_far", o.lost), zap.Error(cause))
	}
}

// drain waits until what is queued now is delivered, or the context ends.
func (o *outlet) drain(ctx context.Context) {
	o.awaited.Add(1)
	defer o.awaited.Add(-1)
	reached := make(chan struct{})
	select {
	case o.queue <- parcel{reached: reached}:
	default:
		return // This pipeline is stuck.
	}
	select {
	case <-reached:
	case <-ctx.Done():
	}
}

// close waits until the queue is delivered, or the context ends.
func (o *outlet) close(ctx context.Context) {
	defer o.cancel()
	o.awaited.Add(1)
	close(o.queue)
	select {
	case <-o.done:
	case <-ctx.Done():
		o.logger.Warn("Shutdown stopped waiting for a pipeline to take its last data", zap.Stringer("signal", o.signal))
	}
}
