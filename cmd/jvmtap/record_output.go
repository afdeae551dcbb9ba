package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/outfile"
	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/recording"
	"github.com/jvmtap/jvmtap/internal/engine"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/setting"
)

// formats is all that record can write. The first is the default.
var formats = []format{pprofFormat, collapsedFormat, jfrFormat, htmlFormat}

// format is one value of --format.
type format struct {
	name string
	// extension, if set, chooses the format when --output ends in it.
	extension string
	// outputUsage says what --output names.
	outputUsage string
	// holds is what --profile may name, and defaults what is recorded without it.
	holds, defaults []string
	// prepare, if set, refuses flags that the format cannot honour, and adds the engine options that it needs.
	prepare func(*recordFlags, *engine.Options) error
	// open checks that the caller can write to the destination, and changes no earlier recording there.
	open func(destination) (output, error)
}

// output is a recording on its way to its files.
type output interface {
	// Add is called once an interval, from another goroutine than Progress.
	Add(model.Report)
	// Progress is a few words for the progress line.
	Progress() string
	// Save follows the last Add, and returns the paths that it wrote. It is not called if there was no JVM to record.
	Save() (paths []string, err error)
}

// destination is where an output goes, and what it was asked to hold.
type destination struct {
	caller *caller
	// path is empty without --output.
	path     string
	profiles []string
	// threshold is the shortest wait in a format that holds single waits.
	threshold time.Duration
}

func formatNames() (names []string) {
	for _, format := range formats {
		names = append(names, format.name)
	}
	return names
}

func formatUsage() string {
	usage := "one of " + strings.Join(formatNames(), ", ")
	for _, format := range formats {
		if format.extension != "" {
			usage += fmt.Sprintf("; -o NAME%s implies %s", format.extension, format.name)
		}
	}
	return usage
}

func outputUsage() string {
	var parts []string
	for _, format := range formats {
		parts = append(parts, "for "+format.name+" "+format.outputUsage)
	}
	return strings.Join(parts, ", ")
}

func profileUsage() string {
	usage := "any of " + profileChoices
	for _, format := range formats {
		if !slices.Equal(format.defaults, formats[0].defaults) {
			usage += fmt.Sprintf("; the default for %s is %s", format.name, strings.Join(format.defaults, ","))
		}
	}
	return usage
}

func namedFormat(name string) (format, error) {
	index := slices.Index(formatNames(), name)
	if index < 0 {
		return format{}, failure(exitUsage, "there is no format %q; choose from %s", name, strings.Join(formatNames(), ", "))
	}
	return formats[index], nil
}

// impliedFormat goes by a path's extension. A folder is for the default format, whatever its name.
func impliedFormat(path string) format {
	index := slices.IndexFunc(formats, func(f format) bool { return f.extension != "" && strings.EqualFold(f.extension, filepath.Ext(path)) })
	if info, err := os.Stat(path); index < 0 || err == nil && info.IsDir() {
		return formats[0]
	}
	return formats[index]
}

// checkHolds refuses a profile that the format cannot store, and names a format that can.
func (f format) checkHolds(profile string) error {
	if slices.Contains(f.holds, profile) {
		return nil
	}
	for _, other := range formats {
		if slices.Contains(other.holds, profile) {
			return failure(exitUsage, "%s cannot hold %s; choose from %s, or use --format %s", f.name, profile, strings.Join(f.holds, ", "), other.name)
		}
	}
	return failure(exitUsage, "there is no profile %q; choose from %s", profile, strings.Join(f.holds, ", "))
}

func newDestination(output string) (destination, error) {
	caller, err := sudoCaller()
	if err != nil {
		return destination{}, err
	}
	path, err := setting.Path(output, caller.homeFolder)
	if err != nil {
		return destination{}, fmt.Errorf("--output %w", err)
	}
	return destination{caller: caller, path: path}, nil
}

// open opens the output before recording starts, so that a bad path does not waste the recording.
func (d destination) open(format format) (output, error) {
	out, err := format.open(d)
	if err != nil {
		return nil, fmt.Errorf("%w; give --output a path that your own user can write", err)
	}
	return &withCaveats{output: out}, nil
}

// withCaveats is an output that says what its profiles lack, or only estimate.
type withCaveats struct {
	output
	caveats recording.Caveats
}

func (o *withCaveats) Add(report model.Report) {
	o.caveats.Note(report)
	o.output.Add(report)
}

func (o *withCaveats) Save() ([]string, error) {
	for _, line := range o.caveats.Lines() {
		say("%s", line)
	}
	return o.output.Save()
}

// file prepares a file that will be the caller's.
func (d destination) file(path string) (*outfile.File, error) {
	return outfile.Prepare(path, d.caller.onFiles)
}

// saveFile writes a recording that is one file, and returns its path.
func saveFile(file *outfile.File, write func(io.Writer) error) ([]string, error) {
	if err := file.WriteAll(write); err != nil {
		return nil, err
	}
	return []string{file.Name()}, nil
}
