package main

import (
	"cmp"
	"fmt"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/store"
)

const defaultDirectory = "profiles"

var pprofFormat = format{
	name: "pprof", outputUsage: "a folder (default ./" + defaultDirectory + ")",
	holds: profileTypes, defaults: []string{string(model.CPU)},
	prepare: preparePprof, open: openPprof,
}

// preparePprof gives the viewer's timeline the samples' times.
func preparePprof(_ *recordFlags, options *engine.Options) error {
	options.Timestamps = true
	return nil
}

// pprofOutput is a folder with one file for each profile.
type pprofOutput struct {
	totals
	directory *store.Dir
}

func openPprof(to destination) (output, error) {
	out := &pprofOutput{totals: totals{destination: to}}
	return out, to.caller.onFiles(func() (err error) {
		out.directory, err = store.Create(cmp.Or(to.path, defaultDirectory))
		return err
	})
}

func (o *pprofOutput) Save() (paths []string, err error) {
	report := o.finish()
	err = o.caller.onFiles(func() error {
		for _, profile := range report.Profiles {
			path, err := o.directory.Write(pprof.FromModel(report.Resource, profile))
			if err != nil {
				return fmt.Errorf("writing the %s profile: %w; make room, or give another --output", profile.Type, err)
			}
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}
