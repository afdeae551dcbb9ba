package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"sync/atomic"
	"time"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/live"
	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/outfile"
	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/viewer"
)

const (
	defaultPage = "incident.html"
	// pageInterval is long enough to tell a burst from a thread's usual work, and short enough to draw the heap.
	pageInterval = 5 * time.Second
)

var htmlFormat = format{
	name: "html", extension: ".html", outputUsage: "a file (default " + defaultPage + ")",
	holds: recordable, defaults: []string{string(model.CPU), string(model.OffCPU), string(model.Alloc), string(model.Lock), string(model.LockOwner), pauses},
	prepare: prepareHTML, open: openHTML,
}

func prepareHTML(_ *recordFlags, options *engine.Options) error {
	options.Interval, options.Timestamps, options.Logs, options.Metrics = pageInterval, true, true, true
	options.Executors, options.HoldersOnGrowth = true, true
	events := map[model.EventName]model.EventOptions{model.OutOfMemory: {}, model.Deadlock: {Threshold: pageInterval}, model.StuckPool: {Threshold: pageInterval}}
	maps.Copy(events, options.Events)
	options.Events = events
	return nil
}

// htmlOutput is the viewer's page as one file.
type htmlOutput struct {
	file    *outfile.File
	memory  live.Store
	samples atomic.Int64
	err     error
}

func openHTML(to destination) (output, error) {
	file, err := to.file(cmp.Or(to.path, defaultPage))
	return &htmlOutput{file: file}, err
}

func (o *htmlOutput) Progress() string { return fmt.Sprintf("%d stacks", o.samples.Load()) }

func (o *htmlOutput) Add(report model.Report) {
	if o.err != nil {
		return
	}
	if err := o.memory.Add(report); err != nil {
		o.err = fmt.Errorf("the end of the recording is missing: %w; record for a shorter time, or run the collector", err)
		say("%s", o.err)
	}
	for _, profile := range report.Profiles {
		o.samples.Add(int64(len(profile.Samples)))
	}
}

func (o *htmlOutput) Save() ([]string, error) {
	paths, err := saveFile(o.file, func(w io.Writer) error {
		// Ctrl-C ends the recording, not its saving.
		return viewer.Of(o.memory.Catalog()).Save(context.Background(), w)
	})
	return paths, errors.Join(o.err, err)
}
