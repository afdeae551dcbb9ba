package otlp

import (
	"iter"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// maxSamples is Pyroscope's default limit for one profile.
	maxSamples = 16_000
	// fullBatchBytes ends a batch. The rest of maxBatchBytes is room for the sample that crosses it.
	fullBatchBytes = 3 << 20
	serviceKey     = "service.name"
	pidKey         = "process.pid"
)

// profileKind names a type's values. Pyroscope names a profile after its period type, so each has one.
type profileKind struct{ unit, counts, period, periodUnit string }

var profileKinds = map[model.ProfileType]profileKind{
	model.CPU:   {"nanoseconds", "", "cpu", "nanoseconds"},
	model.Wall:  {"nanoseconds", "wall_samples", "wall", "nanoseconds"},
	model.Lock:  {"nanoseconds", "lock_contentions", "mutex", "count"},
	model.Alloc: {"bytes", "alloc_objects", "space", "bytes"},
	model.Heap:  {"bytes", "heap_objects", "space", "bytes"},
}

// Profiles yields the reports' profiles. Each but cpu is followed by a twin with the same samples
// in the same order, which holds their counts. A large profile is split into several of the same time.
func (c *Converter) Profiles(reports []model.Report) iter.Seq[pprofile.Profiles] {
	return func(yield func(pprofile.Profiles) bool) {
		left := 0
		for i := range reports {
			for _, profile := range reports[i].Profiles {
				left += len(profile.Samples)
			}
		}
		var batch *profileBatch
		for i := range reports {
			report := &reports[i]
			for _, profile := range report.Profiles {
				for rest := profile.Samples; len(rest) > 0; {
					if batch == nil {
						batch = newProfileBatch(c, min(left, maxSamples))
					}
					batch.enter(report)
					taken := batch.add(profile, rest)
					rest, left = rest[taken:], left-taken
					if left == 0 || batch.bytes >= fullBatchBytes {
						if !yield(batch.profiles) {
							return
						}
						batch = nil
					}
				}
			}
		}
	}
}

// profileBatch is the profiles that share one dictionary.
type profileBatch struct {
	*dictionary
	converter *Converter
	profiles  pprofile.Profiles

	// These belong to the JVM that is being added.
	report   *model.Report
	list     pprofile.ProfilesSlice
	identity []index
	labels   map[labelKey]*labelSet
}

type labelKey struct {
	thread model.Thread
	state  string
}

type labelSet struct{ attributes []index }

func newProfileBatch(c *Converter, samples int) *profileBatch {
	profiles := pprofile.NewProfiles()
	return &profileBatch{dictionary: newDictionary(profiles.Dictionary(), samples), converter: c, profiles: profiles}
}

// enter makes a JVM the owner of the profiles that follow.
func (b *profileBatch) enter(report *model.Report) {
	if b.report == report {
		return
	}
	out := b.profiles.ResourceProfiles().AppendEmpty()
	b.converter.resource(report.Resource).MoveTo(out.Resource())
	scope := out.ScopeProfiles().AppendEmpty()
	b.converter.setScope(scope.Scope())
	b.bytes += b.converter.resourceBytes(out.Resource())
	b.report, b.list, b.identity, b.labels = report, scope.Profiles(), nil, map[labelKey]*labelSet{}

	// Pyroscope cannot read a resource's strings, and refuses a profile whose resource has an integer.
	attributes := out.Resource().Attributes()
	if name, ok := attributes.Get(serviceKey); ok {
		b.identity = append(b.identity, b.attribute(model.Text(serviceKey, name.Str())))
	}
	if attributes.Remove(pidKey) {
		b.identity = append(b.identity, b.attribute(model.Int(pidKey, int64(report.Resource.PID))))
	}
}

func (b *profileBatch) labelsOf(sample *model.Sample) *labelSet {
	thread := sample.Thread
	if thread.VirtualID == 0 {
		thread.Carrier = ""
	}
	key := labelKey{thread, sample.State}
	labels, ok := b.labels[key]
	if ok {
		return labels
	}
	labels = &labelSet{append(make([]index, 0, len(b.identity)+3), b.identity...)}
	for _, attribute := range [...]model.Attribute{
		model.Text("thread.name", thread.Name), model.Int("thread.id", int64(thread.ID)), model.Text("thread.state", sample.State),
		model.Int("jvm.thread.virtual.id", thread.VirtualID), model.Text("jvm.thread.carrier.name", thread.Carrier),
	} {
		if attribute.Text != "" || attribute.Number != 0 {
			labels.attributes = append(labels.attributes, b.attribute(attribute))
		}
	}
	b.labels[key] = labels
	return labels
}

type sampleKey struct {
	stack  index
	labels *labelSet
}

type mergedSample struct {
	sampleKey
	value, count int64
}

// add makes a profile and its twin of as many samples as fit, at least one, and returns how many.
func (b *profileBatch) add(profile model.Profile, samples []model.Sample) int {
	kind, copies := profileKinds[profile.Type], 1
	if kind.counts != "" {
		copies = 2
	}
	merged := make([]mergedSample, 0, min(len(samples), maxSamples))
	places := make(map[sampleKey]int, cap(merged))
	taken := 0
	for taken < len(samples) && len(merged) < maxSamples && (taken == 0 || b.bytes < fullBatchBytes) {
		sample := &samples[taken]
		taken++
		key := sampleKey{b.stack(sample.Stack), b.labelsOf(sample)}
		place, ok := places[key]
		if !ok {
			place = len(merged)
			places[key], merged = place, append(merged, mergedSample{sampleKey: key})
			b.bytes += copies * (20 + indexBytes*len(key.labels.attributes))
		}
		merged[place].value += sample.Value
		merged[place].count += sample.Count
	}
	b.write(profile, string(profile.Type), kind.unit, merged, func(s *mergedSample) int64 { return s.value })
	if kind.counts != "" {
		b.write(profile, kind.counts, "count", merged, func(s *mergedSample) int64 { return s.count })
	}
	return taken
}

func (b *profileBatch) write(profile model.Profile, name, unit string, samples []mergedSample, value func(*mergedSample) int64) {
	kind, out := profileKinds[profile.Type], b.list.AppendEmpty()
	out.SampleType().SetTypeStrindex(b.string(name))
	out.SampleType().SetUnitStrindex(b.string(unit))
	out.PeriodType().SetTypeStrindex(b.string(kind.period))
	out.PeriodType().SetUnitStrindex(b.string(kind.periodUnit))
	out.SetPeriod(max(int64(profile.Period), 1))
	out.SetTime(pcommon.NewTimestampFromTime(profile.Start))
	out.SetDurationNano(uint64(max(profile.Duration, 0)))
	for _, attribute := range profile.Attributes {
		out.AttributeIndices().Append(b.attribute(attribute))
	}
	b.bytes += 3*fieldBytes + indexBytes*len(profile.Attributes)
	out.Samples().EnsureCapacity(len(samples))
	for i := range samples {
		sample := out.Samples().AppendEmpty()
		sample.SetStackIndex(samples[i].stack)
		sample.AttributeIndices().FromRaw(samples[i].labels.attributes)
		sample.Values().Append(value(&samples[i]))
	}
}
