package pprofexporter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/jvmtap/jvmtap/internal/format/otlp/decode"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store/empty"
)

// maxReportedErrors keeps the error of a request with many bad profiles readable.
const maxReportedErrors = 5

// exportProfiles writes every profile that it can.
func (e *fileExporter) exportProfiles(_ context.Context, profiles pprofile.Profiles) error {
	defer e.folder.checkSize()
	var errs []error
	note := func(err error) {
		// A full disk must give the same message however many profiles it refuses, or the receiver logs it again.
		if len(errs) < maxReportedErrors && !slices.ContainsFunc(errs, func(known error) bool { return known.Error() == err.Error() }) {
			errs = append(errs, err)
		}
	}
	noteWrite := func(err error) {
		note(fmt.Errorf("writing a profile to %q: %w; check its free space and permissions", e.folder.path, err))
	}
	// A retry by the sender would write again what has been written.
	retryable := true
	var encoder empty.Encoder
	var empties []empty.Entry
	for p, err := range decode.Profiles(profiles) {
		if err != nil {
			retryable = false
			note(err)
			continue
		}
		if entry, isEmpty := encoder.Entry(p); isEmpty {
			empties = append(empties, entry)
		} else if _, err = e.folder.dir.Write(p); err == nil {
			retryable = false
		} else {
			noteWrite(err)
			continue
		}
		e.folder.requests.AddProfile(p, time.Now())
	}
	// An interval without samples means the same if it is stored twice.
	if err := e.folder.dir.AddEmpty(empties); err != nil {
		noteWrite(err)
	}
	if len(errs) > 0 && !retryable {
		return consumererror.NewPermanent(errors.Join(errs...))
	}
	return errors.Join(errs...)
}

// exportTraces keeps the JVMs' spans, and hands the spans of requests to the tracker.
func (e *fileExporter) exportTraces(ctx context.Context, traces ptrace.Traces) error {
	for _, batch := range decode.Requests(traces) {
		e.folder.requests.AddSpans(batch, time.Now())
	}
	return exportEvents(e, decode.Traces)(ctx, traces)
}

// exportEvents keeps a signal's metrics or events. A failure is permanent, since a second try would write some of them twice.
func exportEvents[Signal any](e *fileExporter, reportsOf func(Signal) []model.Report) func(context.Context, Signal) error {
	return func(_ context.Context, data Signal) error {
		defer e.folder.checkSize()
		if err := e.folder.dir.Add(reportsOf(data)...); err != nil {
			return consumererror.NewPermanent(fmt.Errorf("writing events to %q: %w; check its free space and permissions", e.folder.path, err))
		}
		return nil
	}
}
