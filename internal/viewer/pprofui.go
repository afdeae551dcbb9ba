package viewer

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/pprof/driver"
	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
)

// driverMu guards the global state of pprof's driver.
var driverMu sync.Mutex

// pprofPages returns pprof's web pages for p, by path. It takes over p, which must be freshly merged.
func pprofPages(p *profile.Profile, title string) (map[string]http.Handler, error) {
	p.DropFrames, p.KeepFrames, p.DocURL = "", "", ""
	nameBareAddresses(p)
	// pprof's title is the first mapping's file, else this comment.
	p.Mapping = slices.Insert(p.Mapping, 0, &profile.Mapping{ID: uint64(len(p.Mapping) + 1)})
	p.Comments = slices.Insert(p.Comments, 0, "File: "+title)

	driverMu.Lock()
	defer driverMu.Unlock()
	// The driver will not start without a place for its settings, and a service often has no $HOME.
	if _, err := os.UserConfigDir(); err != nil {
		if err := os.Setenv("XDG_CONFIG_HOME", "/nonexistent"); err != nil {
			return nil, err
		}
	}
	var pages map[string]http.Handler
	source := &memorySource{profile: p}
	err := driver.PProf(&driver.Options{
		Flagset: webFlags{}, Fetch: source, Sym: source, Obj: noBinaries{}, UI: silentUI{},
		HTTPServer: func(args *driver.HTTPServerArgs) error {
			pages = args.Handlers
			return nil
		},
	})
	return pages, err
}

// nameBareAddresses names each frame that has no function, which the flame graph would leave out.
func nameBareAddresses(p *profile.Profile) {
	for _, location := range p.Location {
		if len(location.Line) > 0 {
			continue
		}
		function := &profile.Function{ID: uint64(len(p.Function) + 1), Name: fmt.Sprintf("%#x", location.Address)}
		if m := location.Mapping; m != nil && m.File != "" {
			function.Name = fmt.Sprintf("%s+%#x", filepath.Base(m.File), location.Address-m.Start+m.Offset)
		}
		p.Function = append(p.Function, function)
		location.Line = []profile.Line{{Function: function}}
	}
}

// addThreadFrames puts each sample's thread at the root of its stack. pprof has an option for that, but its pages do not.
func addThreadFrames(p *profile.Profile) {
	frames := map[string]*profile.Location{}
	for _, sample := range p.Sample {
		name := cmp.Or(cmp.Or(sample.Label[model.ThreadNameKey]...), query.NoThread)
		if frames[name] == nil {
			function := &profile.Function{ID: uint64(len(p.Function) + 1), Name: name}
			frames[name] = &profile.Location{ID: uint64(len(p.Location) + 1), Line: []profile.Line{{Function: function}}}
			p.Function, p.Location = append(p.Function, function), append(p.Location, frames[name])
		}
		sample.Location = append(slices.Clip(sample.Location), frames[name])
	}
}

// memorySource hands the driver a profile, and neither symbolizes nor demangles it. Between
// fetching and symbolizing the driver globs the disk for each build id, so those are hidden meanwhile.
type memorySource struct {
	profile  *profile.Profile
	buildIDs map[uint64]string
}

func (s *memorySource) Fetch(string, time.Duration, time.Duration) (*profile.Profile, string, error) {
	s.buildIDs = map[uint64]string{}
	for _, m := range s.profile.Mapping {
		s.buildIDs[m.ID], m.BuildID = m.BuildID, ""
	}
	return s.profile, "", nil // With a source's name, the driver would save a copy.
}

func (s *memorySource) Symbolize(_ string, _ driver.MappingSources, p *profile.Profile) error {
	for _, m := range p.Mapping {
		m.BuildID = s.buildIDs[m.ID]
	}
	return nil
}

var errNoBinaries = errors.New("the viewer opens no binaries")

type noBinaries struct{}

func (noBinaries) Open(string, uint64, uint64, uint64, string) (driver.ObjFile, error) {
	return nil, errNoBinaries
}

func (noBinaries) Disasm(string, uint64, uint64, bool) ([]driver.Inst, error) {
	return nil, errNoBinaries
}

// silentUI drops the driver's messages; those that matter also appear on its pages.
type silentUI struct{}

func (silentUI) ReadLine(string) (string, error)     { return "", errors.ErrUnsupported }
func (silentUI) Print(...any)                        {}
func (silentUI) PrintErr(...any)                     {}
func (silentUI) IsTerminal() bool                    { return false }
func (silentUI) WantBrowser() bool                   { return false }
func (silentUI) SetAutoComplete(func(string) string) {}

// webFlags is the command line "pprof -http localhost:0 profile". Nothing listens there.
type webFlags struct{}

func (webFlags) Bool(_ string, value bool, _ string) *bool          { return &value }
func (webFlags) Int(_ string, value int, _ string) *int             { return &value }
func (webFlags) Float64(_ string, value float64, _ string) *float64 { return &value }
func (webFlags) StringList(string, string, string) *[]*string       { return new([]*string) }
func (webFlags) ExtraUsage() string                                 { return "" }
func (webFlags) AddExtraUsage(string)                               {}
func (webFlags) Parse(func()) []string                              { return []string{"profile"} }

func (webFlags) String(name, value, _ string) *string {
	if name == "http" {
		value = "localhost:0"
	}
	return &value
}
