package main

import (
	"cmp"

	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver"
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
	directory, err := store.Create(cmp.Or(to.path, defaultDirectory))
	if err != nil {
		return nil, err
	}
	return &pprofOutput{totals{destination: to}, directory}, nil
}

func (o *pprofOutput) Save() (paths []string, err error) {
	batches, _, _, _ := hotspotreceiver.Signals(o.finish(), buildVersion())
	profiles, err := convert.Join(batches)
	if err != nil {
		return nil, err
	}
	err = o.caller.onFiles(func() error {
		for _, profile := range profiles {
			path, err := o.directory.Write(profile)
			if err != nil {
				return err
			}
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}
