package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/recording"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
	"github.com/jvmtap/jvmtap/internal/setting"
	"github.com/jvmtap/jvmtap/internal/signal/native"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver"
)

const (
	pprofFormat     = "pprof"
	collapsedFormat = "collapsed"
)

// output is where a recording goes: a directory of pprof files, or a file of collapsed stacks.
type output struct {
	caller    *caller
	profiles  []string
	directory *store.Dir
	file      *os.File
}

// openOutput comes before the recording, which a bad path would otherwise waste.
func (f *recordFlags) openOutput() (*output, error) {
	caller, err := sudoCaller()
	if err != nil {
		return nil, err
	}
	path, err := setting.Path(f.output, caller.homeFolder)
	if err != nil {
		return nil, fmt.Errorf("--output %w", err)
	}
	out := &output{caller: caller, profiles: f.profiles, file: os.Stdout}
	err = caller.onFiles(func() (err error) {
		if f.format == pprofFormat {
			out.directory, err = store.Create(cmp.Or(path, defaultDirectory))
		} else if path != "" {
			out.file, err = os.Create(path)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("%w; give --output a path that your own user can write", err)
	}
	return out, nil
}

// save returns the paths that it wrote.
func (o *output) save(recorded *recording.Recording) (paths []string, err error) {
	report := recorded.Report()
	for _, name := range o.profiles {
		if !slices.ContainsFunc(report.Profiles, func(p model.Profile) bool { return string(p.Type) == name && len(p.Samples) > 0 }) {
			say("the %s profile has no samples", name)
		}
	}
	if slices.ContainsFunc(report.Profiles, native.IsPartial) {
		say("the native profile's totals are partial, since the budget detached its probes; --budget 0 counts everything, and slows the JVM")
	}
	if recorded.LostLinks() {
		say("the recording had no room for the trace ids of its later samples; record for a shorter time, or run the collector")
	}
	if o.directory == nil {
		if err = recording.WriteCollapsed(o.file, report); o.file == os.Stdout {
			return nil, err
		}
		return []string{o.file.Name()}, errors.Join(err, o.file.Close())
	}
	profiles, err := convert.Join(hotspotreceiver.Profiles(report, buildVersion()))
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
