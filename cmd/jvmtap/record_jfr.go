package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/outfile"
	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/format/jfr"
	"github.com/jvmtap/jvmtap/internal/model"
)

const jfrExtension = ".jfr"

var jfrContents = []string{string(model.CPU), string(model.OffCPU), string(model.Alloc), string(model.Lock), string(model.LockOwner), pauses}

var jfrFormat = format{
	name: "jfr", extension: jfrExtension, outputUsage: "a file (default ./jvmtap-TIME" + jfrExtension + ")",
	holds: jfrContents, defaults: jfrContents,
	prepare: prepareJFR, open: openJFR,
}

func prepareJFR(f *recordFlags, options *engine.Options) error {
	if f.spanLinks {
		return failure(exitUsage, "the JDK's events have no trace ids; leave out --span-links, or choose --format pprof")
	}
	if f.endpoints.group {
		return failure(exitUsage, "the JDK's events have no endpoints; keep one with --endpoint, or choose --format pprof")
	}
	if f.idle {
		return failure(exitUsage, "a JFR file has no idle waits; leave out --idle, or choose --format pprof")
	}
	options.Timestamps = true
	if options.OffCPU {
		options.WholeWaits = everyCause(f.threshold)
	} else if options.Lock {
		options.WholeWaits = map[model.WaitCause]time.Duration{model.CauseLock: f.threshold}
	}
	return nil
}

// jfrOutput is a Flight Recorder file, which grows as the recording goes.
type jfrOutput struct {
	profiles  []string
	threshold time.Duration
	file      *outfile.File

	mu     sync.Mutex
	writer *jfr.Writer
	failed bool
	// lockTime is the total of the lock profile, which also has the waits that are no event.
	lockTime time.Duration
}

func openJFR(to destination) (output, error) {
	file, err := to.file(cmp.Or(to.path, "jvmtap-"+time.Now().UTC().Format("20060102T150405.000Z")+jfrExtension))
	if err != nil {
		return nil, err
	}
	return &jfrOutput{profiles: to.profiles, threshold: to.threshold, file: file, writer: jfr.NewWriter(chunkWriter{file}, to.threshold)}, nil
}

// chunkWriter replaces the earlier file once the first chunk is whole. From then on, a kill loses only the last chunk.
type chunkWriter struct{ file *outfile.File }

func (w chunkWriter) Write(chunk []byte) (int, error) {
	n, err := w.file.Write(chunk)
	if err == nil {
		err = w.file.Commit()
	}
	return n, err
}

func (o *jfrOutput) Add(report model.Report) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, profile := range report.Profiles {
		if profile.Type == model.Lock {
			for _, sample := range profile.Samples {
				o.lockTime += time.Duration(sample.Value)
			}
		}
	}
	if err := o.writer.Add(report, time.Now()); err != nil && !o.failed {
		o.failed = true
		say("%s; nothing more is kept, so end the recording", err)
	}
}

func (o *jfrOutput) Progress() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return fmt.Sprintf("%d KiB", o.writer.Size()>>10)
}

func (o *jfrOutput) Save() (paths []string, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.writer.Close(time.Now()); err != nil {
		if written := o.writer.Written(); written > 0 {
			// Readers refuse a whole file for half a chunk.
			o.file.Truncate(written)
			err = fmt.Errorf("%w; the file keeps its first %d bytes", err, written)
		}
		return nil, errors.Join(fmt.Errorf("%w; make room, or give another --output", err), o.file.Close())
	}
	o.sayMissingLockTime()
	say("recorded %s", o.summary())
	return []string{o.file.Name()}, o.file.Close()
}

// sayMissingLockTime tells the user about lock waits that are not in the file, which could otherwise suggest a JVM
// without contention.
func (o *jfrOutput) sayMissingLockTime() {
	missing := o.lockTime - o.writer.Totals().Waited[model.CauseLock]
	if missing > max(o.lockTime/10, 100*time.Millisecond) {
		say("about %v of lock waits is not in the file, because they were shorter than %v or of unmounted virtual threads; lower --threshold, or choose --format pprof",
			missing.Round(time.Millisecond), o.threshold)
	}
}

// summary gives the total of each thing that was asked for, by which one can check a reader.
func (o *jfrOutput) summary() string {
	totals := o.writer.Totals()
	phrases := map[string]string{
		string(model.CPU):       fmt.Sprintf("%d cpu samples", totals.Values[model.CPU]),
		string(model.Alloc):     fmt.Sprintf("%d bytes allocated", totals.Values[model.Alloc]),
		string(model.Lock):      fmt.Sprintf("%v of lock waits", totals.Waited[model.CauseLock]),
		string(model.OffCPU):    fmt.Sprintf("%d waits", totals.Waits),
		string(model.LockOwner): fmt.Sprintf("%v charged to lock owners", time.Duration(totals.Values[model.LockOwner])),
		pauses:                  fmt.Sprintf("%d pauses", totals.Pauses),
	}
	var asked []string
	for _, name := range jfrContents {
		if slices.Contains(o.profiles, name) {
			asked = append(asked, phrases[name])
		}
	}
	return strings.Join(asked, ", ")
}
