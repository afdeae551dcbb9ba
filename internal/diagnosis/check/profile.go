package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jvmtap/jvmtap/internal/bounded"
	"github.com/jvmtap/jvmtap/internal/frames"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store/index"
)

const (
	// maxProfileBytes limits one profile in memory, and also all that are kept for the next check.
	maxProfileBytes = 64 << 20
	maxProfiles     = 16
	sampleBytes     = 512
)

var errTooManySamples = errors.New("the samples of this time take more than 64 MiB; choose a shorter range")

// Sample is a stored sample, with what checks say of its stack.
type Sample struct {
	query.Sample
	// Site is the call to blame: the innermost in the application's code, if there is one.
	Site frames.Call
	// Class is the leaf of a sample of allocation, waiting or exceptions.
	Class string
	// Row is the method that was running in a CPU sample, or a name in brackets such as [GC].
	Row string
}

// InRequest reports whether a tracer, or the frames of a server, show that the thread was serving a request.
func (s *Sample) InRequest() bool { return s.Label.Endpoint != "" || s.Label.TraceID != "" }

// Samples are some of a profile's. Checks share them, and must not change them.
type Samples []*Sample

// Seen returns the time from the first of the samples to the last. One without times stands for its whole interval.
func (s Samples) Seen() (seen index.Range) {
	for _, sample := range s {
		if len(sample.Times) == 0 {
			seen = seen.Union(sample.Interval)
		}
		for _, when := range sample.Times {
			seen = seen.Union(when)
		}
	}
	return seen
}

// Profile is one JVM's samples of one type in a subject's range. In off_cpu they include the idle waits.
type Profile struct {
	Samples
	query.Summary
	bytes int
	// tooLarge spares each further check the reading.
	tooLarge bool
}

// Length returns the time for which the profile was taken.
func (p *Profile) Length() time.Duration { return Duration(p.Observed.Length()) }

// MarkUnverified says in a finding about the sites of allocation that their shares could not be checked, if that is so.
func (p *Profile) MarkUnverified(finding *Finding) {
	if p.Marked(model.AllocUnverifiedKey) {
		finding.Estimates = append(finding.Estimates, model.AllocUnverifiedNote)
	}
}

// Mean returns the average number of threads or cores in some samples of a profile of time.
func (p *Profile) Mean(samples Samples) float64 { return Ratio(samples.Total(), float64(p.Length())) }

type profileKey struct {
	profileType model.ProfileType
	jvm         model.JVMID
	within      index.Range
}

func newProfileCache() *bounded.Cache[profileKey, *Profile] {
	return bounded.NewSized[profileKey](maxProfiles, maxProfileBytes, func(p *Profile) int { return p.bytes })
}

// Profile reads the subject's samples of a type. If that was not recorded, the error says so in words for the report.
func (s *Subject) Profile(ctx context.Context, profileType model.ProfileType) (*Profile, error) {
	if err := s.Missing[Signal(profileType)]; err != nil {
		return nil, err
	}
	key := profileKey{profileType, s.JVM, s.Range}
	p, known := s.profiles.Get(key)
	if !known {
		var err error
		p, err = s.readProfile(ctx, profileType)
		if errors.Is(err, errTooManySamples) {
			p = &Profile{tooLarge: true}
		} else if err != nil {
			return nil, err
		}
		s.profiles.Put(key, p)
	}
	if p.tooLarge {
		return nil, errTooManySamples
	}
	if p.Length() == 0 {
		return nil, fmt.Errorf("the %s profile was not recorded; `jvmtap doctor` says whether the JVM can give it, and profiles::%[1]s::enabled turns it on", profileType)
	}
	return p, nil
}

func (s *Subject) readProfile(ctx context.Context, profileType model.ProfileType) (_ *Profile, err error) {
	p, origins, q := &Profile{}, frames.Origins{}, s.Query()
	q.Type, q.Cause = profileType, query.AllCauses
	p.Summary, err = s.Reader.Samples(ctx, q, func(stored query.Sample) error {
		sample := &Sample{Sample: stored, Site: origins.Blamed(stored.Stack), Class: frames.ClassOf(stored.Stack)}
		if profileType == model.CPU {
			sample.Row, _ = frames.RowOf(model.Sample{Stack: stored.Stack, Thread: stored.Thread})
		}
		p.Samples, p.bytes = append(p.Samples, sample), p.bytes+sampleBytes+8*len(stored.Stack)+16*len(stored.Times)
		if p.bytes > maxProfileBytes {
			return errTooManySamples
		}
		return nil
	})
	return p, err
}
