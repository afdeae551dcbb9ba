package main

import (
	"io"
	"os"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/outfile"
	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/format/collapsed"
	"github.com/jvmtap/jvmtap/internal/model"
)

var collapsedFormat = format{
	name: "collapsed", outputUsage: "a file (default standard output)",
	holds: profileTypes, defaults: []string{string(model.CPU)},
	prepare: prepareCollapsed, open: openCollapsed,
}

func prepareCollapsed(f *recordFlags, _ *engine.Options) error {
	switch {
	case len(f.profiles) > 1:
		return failure(exitUsage, "collapsed stacks hold one profile; choose one, or --format pprof")
	case f.spanLinks:
		return failure(exitUsage, "collapsed stacks have no labels; leave out --span-links, or choose --format pprof")
	case f.launches && f.output == "":
		return failure(exitUsage, "standard output is the program's; name a file with --output")
	}
	return nil
}

// collapsedOutput is a line of text for each stack.
type collapsedOutput struct {
	totals
	// file is nil for standard output.
	file *outfile.File
}

func openCollapsed(to destination) (_ output, err error) {
	out := &collapsedOutput{totals: totals{destination: to}}
	if to.path != "" {
		out.file, err = to.file(to.path)
	}
	return out, err
}

func (o *collapsedOutput) Save() (paths []string, err error) {
	report := o.finish()
	if o.file == nil {
		return nil, collapsed.Write(os.Stdout, report)
	}
	return saveFile(o.file, func(w io.Writer) error { return collapsed.Write(w, report) })
}
