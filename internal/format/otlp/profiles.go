package otlp

import (
	"iter"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"

	"github.com/jvmtap/jvmtap/internal/format/pprof"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// maxSamples is Pyroscope's default limit for one profile.
	maxSamples = 16_000
	// maxProfileBytes limits a batch, on the wire and as Pyroscope measures it. It is Pyroscope's default burst of
	// 2 MiB, less room for what processors add.
	maxProfileBytes = 1_900_000
	// fullProfileBytes ends a batch. The rest of maxProfileBytes is room for the sample that crosses it.
	fullProfileBytes = 1 << 20
	// threadAttributes is the most attributes that labelsOf adds to those of the JVM.
	threadAttributes = 7
)

// Profiles yields the reports' profiles. A type with counts is followed by a second profile, its twin, which has the
// same samples in the same order and holds their counts. A large profile is split into several with the same time.
func (e *Encoder) Profiles(reports []model.Report) iter.Seq[pprofile.Profiles] {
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
				rest := profile.Samples
				if e.Layout.columnsOf(profile.Type)[0].measure == times {
					rest = inPieces(rest)
				}
				// A profile without samples says that its time was observed.
				for first := true; first || len(rest) > 0; first = false {
					if batch == nil {
						batch = newProfileBatch(e, min(max(left, 1), maxSamples))
					}
					taken := batch.add(report, profile, rest)
					rest, left = rest[taken:], left-taken
					if batch.full {
						if !yield(batch.profiles) {
							return
						}
						batch = nil
					}
				}
			}
		}
		if batch != nil {
			yield(batch.profiles)
		}
	}
}

// profileBatch is the profiles that share one dictionary.
type profileBatch struct {
	*dictionary
	encoder  *Encoder
	profiles pprofile.Profiles
	// pprofBytes bounds the size of the batch as pprof messages.
	pprofBytes int
	full       bool

	// These belong to the JVM that is being added.
	report   *model.Report
	list     pprofile.ProfilesSlice
	identity []index
	labels   map[labelKey]*labelSet
}

type labelKey struct {
	thread   model.Thread
	state    string
	wait     model.WaitLabels
	endpoint string
	untimed  bool
}

type labelSet struct{ attributes []index }

func newProfileBatch(e *Encoder, samples int) *profileBatch {
	profiles := pprofile.NewProfiles()
	return &profileBatch{dictionary: newDictionary(profiles.Dictionary(), samples), encoder: e, profiles: profiles}
}

// enter starts a JVM's resource, to which the following profiles belong.
func (b *profileBatch) enter(report *model.Report) {
	if b.report == report {
		return
	}
	out := b.profiles.ResourceProfiles().AppendEmpty()
	b.encoder.Resource(report.Resource).MoveTo(out.Resource())
	scope := out.ScopeProfiles().AppendEmpty()
	b.encoder.SetScope(scope.Scope())
	b.bytes += b.encoder.resourceBytes(out.Resource())
	b.report, b.list, b.identity, b.labels = report, scope.Profiles(), nil, map[labelKey]*labelSet{}

	// Pyroscope cannot read a resource's strings, and refuses a profile whose resource has an integer.
	attributes := out.Resource().Attributes()
	if name, ok := attributes.Get(model.ServiceKey); ok {
		b.identity = append(b.identity, b.attribute(model.Text(model.ServiceKey, name.Str())))
	}
	if attributes.Remove(model.PIDKey) {
		b.identity = append(b.identity, b.attribute(model.Int(model.PIDKey, int64(report.Resource.PID))))
	}
}

func (b *profileBatch) labelsOf(sample *model.Sample, untimed bool) *labelSet {
	thread := sample.Thread
	if thread.VirtualID == 0 {
		thread.Carrier = ""
	}
	key := labelKey{thread, sample.State, sample.Wait, sample.Endpoint, untimed}
	labels, ok := b.labels[key]
	if ok {
		return labels
	}
	labels = &labelSet{append(make([]index, 0, len(b.identity)+4), b.identity...)}
	for _, attribute := range sample.Labels() {
		labels.attributes = append(labels.attributes, b.attribute(attribute))
	}
	if untimed {
		labels.attributes = append(labels.attributes, b.attribute(model.Bool(pprof.UntimedLabel, true)))
	}
	b.labels[key] = labels
	return labels
}

type sampleKey struct {
	stack, link index
	labels      *labelSet
}

type mergedSample struct {
	sampleKey
	value, count int64
	times        []uint64
	// waits has a value for each of times, in a column of waits.
	waits []int64
}

// add makes a profile and its twin of as many samples as fit, and returns how many. An empty batch takes at least one.
func (b *profileBatch) add(report *model.Report, profile model.Profile, samples []model.Sample) int {
	columns := b.encoder.Layout.columnsOf(profile.Type)
	merged := make([]mergedSample, 0, min(len(samples), maxSamples))
	places := make(map[sampleKey]int, cap(merged))
	fits := b.burstGuard(report, len(columns))
	taken := 0
	for ; taken < len(samples) && len(merged) < maxSamples && !b.full; taken++ {
		sample := &samples[taken]
		if !fits(sample) && b.report != nil {
			b.full = true
			break
		}
		b.enter(report)
		key := sampleKey{b.stack(sample.Stack), b.link(sample.Link), b.labelsOf(sample, columns[0].lacksTimes(sample))}
		place, ok := places[key]
		if !ok {
			place = len(merged)
			places[key], merged = place, append(merged, mergedSample{sampleKey: key})
			b.bytes += len(columns) * (20 + indexBytes*len(key.labels.attributes))
			if key.link != 0 {
				b.bytes += len(columns) * (1 + indexBytes)
			}
		}
		merged[place].value += sample.Value
		merged[place].count += sample.Count
		if columns[0].measure == times {
			merged[place].times = appendTimes(merged[place].times, sample, profile.Start)
			b.bytes += timeBytes * int(sample.Count)
		}
		if columns[0].measure == waits {
			merged[place].addWait(sample, profile.Start)
			b.bytes += waitBytes
		}
		b.full = b.bytes >= fullProfileBytes
	}
	if len(samples) == 0 {
		b.enter(report)
		profile.Attributes = append(slices.Clip(profile.Attributes), model.Int(model.PIDKey, int64(report.Resource.PID)))
	}
	if taken > 0 || len(samples) == 0 {
		for _, column := range columns {
			b.write(profile, column, merged)
		}
		b.full = b.full || b.bytes >= fullProfileBytes
	}
	return taken
}

// burstGuard returns a function that charges a new profile's samples to the batch, and reports whether each still fits.
func (b *profileBatch) burstGuard(report *model.Report, copies int) func(*model.Sample) bool {
	meter, resource := newPprofMeter(), b.encoder.Resource(report.Resource)
	b.pprofBytes += copies * (pprofProfileBytes + b.encoder.resourceBytes(resource))
	return func(sample *model.Sample) bool {
		// Before the JVM is entered, any of its attributes may prove to be repeated on samples.
		repeated := resource.Attributes().Len()
		if b.report == report {
			repeated = len(b.identity)
		}
		b.pprofBytes += copies * meter.add(sample, repeated)
		return b.pprofBytes <= maxProfileBytes
	}
}

func (b *profileBatch) write(profile model.Profile, column column, samples []mergedSample) {
	info, out := profile.Type.Info(), b.list.AppendEmpty()
	out.SampleType().SetTypeStrindex(b.string(column.name))
	out.SampleType().SetUnitStrindex(b.string(column.unit))
	if !info.Waits || column.measure == counts {
		out.PeriodType().SetTypeStrindex(b.string(info.PeriodName))
		out.PeriodType().SetUnitStrindex(b.string(string(info.PeriodUnit)))
		out.SetPeriod(max(int64(profile.Period), 1))
	}
	out.SetTime(pcommon.NewTimestampFromTime(profile.Start))
	out.SetDurationNano(uint64(max(profile.Duration, 0)))
	for _, attribute := range profile.Attributes {
		out.AttributeIndices().Append(b.attribute(attribute))
	}
	if column.storedName != "" {
		out.AttributeIndices().Append(b.attribute(model.Text(nameKey, column.storedName)))
	}
	b.bytes += 3*fieldBytes + indexBytes*out.AttributeIndices().Len()
	out.Samples().EnsureCapacity(len(samples))
	for i := range samples {
		merged, sample := &samples[i], out.Samples().AppendEmpty()
		sample.SetStackIndex(merged.stack)
		sample.SetLinkIndex(merged.link)
		sample.AttributeIndices().FromRaw(merged.labels.attributes)
		switch column.measure {
		case values:
			sample.Values().Append(merged.value)
		case counts:
			sample.Values().Append(merged.count)
		case waits:
			sample.Values().FromRaw(merged.waits)
			sample.TimestampsUnixNano().FromRaw(merged.times)
		case times:
			slices.Sort(merged.times)
			sample.TimestampsUnixNano().FromRaw(merged.times)
		}
	}
}
