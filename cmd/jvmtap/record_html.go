package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
	"github.com/jvmtap/jvmtap/internal/pprof/viewer"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver"
)

const (
	defaultPage = "incident.html"
	// pageInterval is long enough to tell a burst from a thread's usual work, and short enough to draw the heap.
	pageInterval = 5 * time.Second
)

var htmlFormat = format{
	name: "html", extension: ".html", outputUsage: "a file (default " + defaultPage + ")",
	holds: recordable, defaults: []string{string(model.CPU), string(model.Alloc), string(model.Lock), pauses},
	prepare: prepareHTML, open: openHTML,
}

func prepareHTML(_ *recordFlags, options *engine.Options) error {
	options.Interval, options.Timestamps, options.Logs, options.Metrics = pageInterval, true, true, true
	events := map[model.EventName]model.EventOptions{model.OutOfMemory: {}, model.Deadlock: {Threshold: pageInterval}}
	maps.Copy(events, options.Events)
	options.Events = events
	return nil
}

// htmlOutput is the viewer's page as one file. Until Save, the recording is in a folder like the exporter's.
type htmlOutput struct {
	file *os.File
	// folder is made by the first Add, so that nothing is left behind where there was no JVM.
	folder    string
	directory *store.Dir
	samples   atomic.Int64
	err       error
}

func openHTML(to destination) (output, error) {
	// An earlier page stays until there is a new one.
	file, err := os.OpenFile(cmp.Or(to.path, defaultPage), os.O_WRONLY|os.O_CREATE, 0o666)
	return &htmlOutput{file: file}, err
}

func (o *htmlOutput) Progress() string { return fmt.Sprintf("%d stacks", o.samples.Load()) }

func (o *htmlOutput) Add(report model.Report) {
	if o.directory == nil && o.err == nil {
		if o.folder, o.err = os.MkdirTemp("", "jvmtap-record-"); o.err == nil {
			o.directory, o.err = store.Create(o.folder)
		}
	}
	if o.err == nil {
		o.err = o.store(report)
	}
}

func (o *htmlOutput) store(report model.Report) error {
	profiles, traces, metrics, logs := hotspotreceiver.Signals(report, buildVersion())
	joined, err := convert.Join(profiles)
	for _, profile := range joined {
		o.samples.Add(int64(len(profile.Pprof.Sample)))
		_, writeErr := o.directory.Write(profile)
		err = cmp.Or(err, writeErr)
	}
	events := slices.Concat(eventsOf(traces, convert.PauseEvents), eventsOf(metrics, convert.HeapEvents), eventsOf(logs, convert.LogEvents))
	return cmp.Or(err, o.directory.Append(events))
}

func eventsOf[Batch any](batches iter.Seq[Batch], events func(Batch) []convert.Event) (all []convert.Event) {
	for batch := range batches {
		all = append(all, events(batch)...)
	}
	return all
}

func (o *htmlOutput) Save() ([]string, error) {
	defer os.RemoveAll(o.folder)
	if o.err != nil {
		o.err = fmt.Errorf("the end of the recording is missing: %w; set TMPDIR to a folder with room", o.err)
	}
	if o.directory == nil {
		return nil, errors.Join(cmp.Or(o.err, errors.New("nothing was recorded; record for longer")), o.file.Close())
	}
	if err := errors.Join(o.writePage(), o.file.Close()); err != nil {
		return nil, errors.Join(o.err, err)
	}
	return []string{o.file.Name()}, o.err
}

func (o *htmlOutput) writePage() error {
	ctx := context.Background() // Ctrl-C ends the recording, not its saving.
	// Roll-ups only let a long recording be read faster.
	_ = o.directory.RollUp(ctx, time.Unix(0, 0), time.Now(), func(time.Duration) {})
	page, err := viewer.New(o.folder)
	if err != nil {
		return err
	}
	_ = o.file.Truncate(0) // A pipe cannot be cut.
	return page.Save(ctx, o.file)
}
