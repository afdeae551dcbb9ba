package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/jfr"
	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
)

const jfrExtension = ".jfr"

var jfrContents = []string{string(model.CPU), string(model.Alloc), string(model.Lock), pauses}

var jfrFormat = format{
	name: "jfr", extension: jfrExtension, outputUsage: "a file (default ./jvmtap-TIME" + jfrExtension + ")",
	holds: jfrContents, defaults: jfrContents,
	prepare: prepareJFR, open: openJFR,
}

func prepareJFR(f *recordFlags, options *engine.Options) error {
	if f.spanLinks {
		return failure(exitUsage, "the JDK's events have no trace ids; leave out --span-links, or choose --format pprof")
	}
	options.Timestamps = true
	return nil
}

// jfrOutput is a Flight Recorder file, which grows as the recording goes.
type jfrOutput struct {
	profiles []string
	file     *os.File

	mu     sync.Mutex
	writer *jfr.Writer
	failed bool
}

func openJFR(to destination) (output, error) {
	file, err := os.Create(cmp.Or(to.path, "jvmtap-"+time.Now().UTC().Format("20060102T150405.000Z")+jfrExtension))
	if err != nil {
		return nil, err
	}
	return &jfrOutput{profiles: to.profiles, file: file, writer: jfr.NewWriter(file)}, nil
}

func (o *jfrOutput) Add(report model.Report) {
	o.mu.Lock()
	defer o.mu.Unlock()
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
		// Readers refuse a whole file for half a chunk. A pipe cannot be cut.
		_ = o.file.Truncate(o.writer.Written())
		return nil, errors.Join(fmt.Errorf("%w; the file keeps its first %d bytes; make room, or give another --output", err, o.writer.Written()), o.file.Close())
	}
	say("recorded %s", o.summary())
	return []string{o.file.Name()}, o.file.Close()
}

// summary gives the total of each thing that was asked for, by which one can check a reader.
func (o *jfrOutput) summary() string {
	totals := o.writer.Totals()
	phrases := map[string]string{
		string(model.CPU):   fmt.Sprintf("%d cpu samples", totals.Values[model.CPU]),
		string(model.Alloc): fmt.Sprintf("%d bytes allocated", totals.Values[model.Alloc]),
		string(model.Lock):  fmt.Sprintf("%v of lock waits", time.Duration(totals.Values[model.Lock])),
		pauses:              fmt.Sprintf("%d pauses", totals.Pauses),
	}
	var asked []string
	for _, name := range jfrContents {
		if slices.Contains(o.profiles, name) {
			asked = append(asked, phrases[name])
		}
	}
	return strings.Join(asked, ", ")
}
