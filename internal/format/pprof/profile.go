// Package pprof makes pprof profiles of the model, defines what our labels and comments in them mean, and adds
// profiles up within a bound on memory.
package pprof

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// NotePrefix starts each comment that holds a profile attribute. A resource attribute is a bare key=value.
	NotePrefix = "profile: "
	// ThinnedNote is the comment of a profile whose rare stacks are estimates.
	ThinnedNote = NotePrefix + "jvmtap.thinned=true"
	// SharePrefix starts the comment of a profile that was scaled up from a probe that was on for a share of the time.
	SharePrefix = NotePrefix + model.SampledShareKey + "="
)

// The labels that only pprof has.
const (
	// TraceLabel and SpanLabel hold a sample's link, in hexadecimal.
	TraceLabel = "trace_id"
	SpanLabel  = "span_id"
	// InstanceLabel holds JVMID.Instance, in a profile of several JVMs.
	InstanceLabel = "jvmtap.instance"
	// UntimedLabel marks a sample whose times are not known.
	UntimedLabel = "jvmtap.time.approximate"
)

// Profile is one JVM's pprof profile of one type.
type Profile struct {
	// Service is service.name, or empty. It is the producer's text, unchecked.
	Service string
	Type    model.ProfileType
	model.JVMID
	// Pprof's samples may share their stacks and label maps: Copy it before changing those.
	Pprof *profile.Profile
	// Times has the times at which a sample was taken, where they are known.
	Times map[*profile.Sample][]time.Time
	// Waits has, for a sample whose Times are the ends of waits, the value of each.
	Waits map[*profile.Sample][]int64
}

// CauseOf returns why a sample's thread waited, or nothing.
func CauseOf(s *profile.Sample) model.WaitCause {
	return model.WaitCause(cmp.Or(s.Label[model.WaitCauseKey]...))
}

// EndpointOf returns the endpoint of a sample's request, or nothing.
func EndpointOf(s *profile.Sample) string { return cmp.Or(s.Label[model.EndpointKey]...) }

// VersionOf returns the service's version in a profile of one JVM, or nothing.
func VersionOf(p *profile.Profile) string { return model.ShortVersion(Attribute(p, model.VersionKey)) }

// SampleVersion returns the version that LabelVersion gave a sample.
func SampleVersion(s *profile.Sample) string { return cmp.Or(s.Label[model.VersionKey]...) }

// LabelVersion gives every sample of one JVM's profile its service's version, so that it can be added to others.
func LabelVersion(p *profile.Profile) {
	if version := VersionOf(p); version != "" {
		p.SetLabel(model.VersionKey, []string{version})
	}
}

// Attribute returns a resource attribute from a profile's comments.
func Attribute(p *profile.Profile, key string) string {
	for _, comment := range p.Comments {
		if value, ok := strings.CutPrefix(comment, key+"="); ok {
			return value
		}
	}
	return ""
}

// JVMOf returns the JVM that a profile is of, or the zero id if its samples are of several.
func JVMOf(p *profile.Profile) model.JVMID {
	id := model.Resource{
		InstanceID: Attribute(p, model.InstanceKey), HostName: Attribute(p, model.HostKey), ContainerID: Attribute(p, model.ContainerKey),
	}.JVMID()
	id.PID, _ = strconv.ParseInt(Attribute(p, model.PIDKey), 10, 64) // It may be missing.
	if len(p.Sample) > 0 {
		first := SampleJVM(p.Sample[0])
		if slices.ContainsFunc(p.Sample, func(s *profile.Sample) bool { return SampleJVM(s) != first }) {
			return model.JVMID{}
		}
		id.PID = cmp.Or(id.PID, first.PID)
	}
	return id
}

// SampleJVM returns the JVM that a sample's labels name.
func SampleJVM(s *profile.Sample) model.JVMID {
	return model.JVMID{PID: cmp.Or(s.NumLabel[model.PIDKey]...), Instance: cmp.Or(s.Label[InstanceLabel]...)}
}

// LabelJVM gives every sample the labels that SampleJVM reads.
func LabelJVM(p *profile.Profile, id model.JVMID) {
	if id.PID != 0 {
		pid := []int64{id.PID}
		for _, s := range p.Sample { // SetNumLabel would make a map of units for each sample.
			if s.NumLabel == nil {
				s.NumLabel = map[string][]int64{}
			}
			s.NumLabel[model.PIDKey] = pid
			delete(s.NumUnit, model.PIDKey)
		}
	}
	if id.Instance != "" {
		p.SetLabel(InstanceLabel, []string{id.Instance})
	}
}

// SampledShare returns the share of its time for which a profile's probe was on. It is 1 for an exact profile, and
// for a merged one the lowest of its parts.
func SampledShare(p *profile.Profile) float64 {
	lowest := 1.0
	for _, comment := range p.Comments {
		if text, ok := strings.CutPrefix(comment, SharePrefix); ok {
			if share, err := strconv.ParseFloat(text, 64); err == nil && share < lowest {
				lowest = share
			}
		}
	}
	return lowest
}

// NewFunction returns a function that pprof shows under the given name.
func NewFunction(name, systemName, file string) *profile.Function {
	f := &profile.Function{Name: cmp.Or(name, systemName), SystemName: systemName, Filename: file}
	// pprof takes a name that equals its system name for C++, and cuts out (...) and <...>.
	if f.Name == f.SystemName && strings.ContainsAny(f.Name, "(<") {
		f.SystemName = ""
	}
	return f
}

// AddLine adds the next outer line to a location. It also marks the mapping as symbolized, which keeps pprof from
// replacing the names with those of a local binary.
func AddLine(location *profile.Location, line profile.Line) {
	if m := location.Mapping; m != nil {
		m.HasFunctions = true
		m.HasFilenames = m.HasFilenames || line.Function.Filename != ""
		m.HasLineNumbers = m.HasLineNumbers || line.Line != 0
		m.HasInlineFrames = m.HasInlineFrames || len(location.Line) > 0
	}
	location.Line = append(location.Line, line)
}
