// Package recording adds up one JVM's intervals into one profile of each type.
package recording

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/jvmtap/jvmtap/internal/marker"
	"github.com/jvmtap/jvmtap/internal/model"
)

// maxFrames bounds a recording at about 200 MiB. Later new stacks are counted under one marker.
const maxFrames = 1 << 24

// maxLinkedFrames is the size from which a recording stops keeping span links, which grow with each request, to leave
// room for stacks.
const maxLinkedFrames = maxFrames / 2

// maxTimes is 20 minutes of eight busy cores at 99 Hz. A stack that is sampled after that has only the recording's interval.
const maxTimes = 1 << 20

// maxTimedWaits bounds the off_cpu samples that keep their own time, at about 70 MiB. Later ones are added up.
const maxTimedWaits = 1 << 18

var overflow = model.Stack{model.Mark(marker.TooManyStacks)}

// Recording is safe for concurrent use. Its zero value is empty.
type Recording struct {
	mu         sync.Mutex
	report     model.Report
	locations  map[*model.Location]uint32
	places     map[sampleKey]int
	waitStacks map[string]model.Stack
	frames     int
	times      int
	timedWaits int
	lostLinks  bool
}

type sampleKey struct {
	profile  model.ProfileType
	stack    string
	thread   model.Thread
	state    string
	link     model.Link
	wait     model.WaitLabels
	endpoint string
}

// Add adds an interval. Of a profile that is a snapshot, it keeps the last.
func (r *Recording) Add(report model.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.places == nil {
		r.locations, r.places, r.waitStacks = map[*model.Location]uint32{}, map[sampleKey]int{}, map[string]model.Stack{}
	}
	r.report.Resource = report.Resource
	for _, profile := range report.Profiles {
		index := slices.IndexFunc(r.report.Profiles, func(p model.Profile) bool { return p.Type == profile.Type })
		if index < 0 {
			index = len(r.report.Profiles)
			r.report.Profiles = append(r.report.Profiles, model.Profile{Type: profile.Type, Start: profile.Start, Period: profile.Period})
		}
		total := &r.report.Profiles[index]
		if profile.Type.IsSnapshot() {
			*total = profile
			continue
		}
		extend(total, profile)
		for _, sample := range profile.Samples {
			r.addSample(total, sample)
		}
	}
}

// extend adds an interval's time and attributes to a total. The total's sampled share is the average over its time, and a
// flag is true if it was in any interval.
func extend(total *model.Profile, interval model.Profile) {
	sampled := total.SampledShare()*total.Duration.Seconds() + interval.SampledShare()*interval.Duration.Seconds()
	share := sampled / (total.Duration + interval.Duration).Seconds()
	total.Duration = interval.Start.Add(interval.Duration).Sub(total.Start)
	for _, attribute := range interval.Attributes {
		i := slices.IndexFunc(total.Attributes, func(a model.Attribute) bool { return a.Key == attribute.Key })
		if i < 0 {
			total.Attributes = append(total.Attributes, attribute)
		} else if attribute == model.Bool(attribute.Key, true) {
			total.Attributes[i] = attribute
		}
	}
	if i := slices.IndexFunc(total.Attributes, func(a model.Attribute) bool { return a.Key == model.SampledShareKey }); i >= 0 && share < 1 {
		total.Attributes[i].Double = share
	}
}

func (r *Recording) addSample(total *model.Profile, sample model.Sample) {
	const framesPerSample = 24
	if total.Type == model.OffCPU && len(sample.Times) > 0 {
		// Each wait has a weight of its own, so a sum could not say when its time was spent.
		if r.timedWaits < maxTimedWaits && r.frames < maxLinkedFrames {
			r.keepTimedWait(total, sample)
			return
		}
		sample.Times = nil
	}
	key := sampleKey{total.Type, r.stackKey(sample.Stack), sample.Thread, sample.State, sample.Link, sample.Wait, sample.Endpoint}
	place, known := r.places[key]
	if !known && r.frames >= maxLinkedFrames && sample.Link != (model.Link{}) {
		key.link, sample.Link, r.lostLinks = model.Link{}, model.Link{}, true
		place, known = r.places[key]
	}
	if !known && r.frames >= maxFrames {
		cause := model.WaitLabels{Cause: sample.Wait.Cause}
		key = sampleKey{profile: total.Type, wait: cause, endpoint: sample.Endpoint}
		sample = model.Sample{Stack: overflow, Wait: cause, Endpoint: sample.Endpoint, Count: sample.Count, Value: sample.Value}
		place, known = r.places[key]
	}
	r.times += len(sample.Times)
	if r.times > maxTimes {
		sample.Times = nil
	}
	if known {
		total.Samples[place].Times = append(total.Samples[place].Times, sample.Times...)
		total.Samples[place].Count += sample.Count
		total.Samples[place].Value += sample.Value
		return
	}
	r.places[key], r.frames = len(total.Samples), r.frames+framesPerSample+len(sample.Stack)
	sample.Times = slices.Clone(sample.Times)
	total.Samples = append(total.Samples, sample)
}

// keepTimedWait adds a sample as it is. Those with equal stacks share one.
func (r *Recording) keepTimedWait(total *model.Profile, sample model.Sample) {
	key := r.stackKey(sample.Stack)
	if r.waitStacks[key] == nil {
		r.waitStacks[key], r.frames = sample.Stack, r.frames+len(sample.Stack)
	}
	sample.Stack, sample.Times = r.waitStacks[key], slices.Clone(sample.Times)
	total.Samples = append(total.Samples, sample)
	r.timedWaits++
}

// stackKey numbers locations from 1. Once the recording is full, a new one is 0, which no kept stack has.
func (r *Recording) stackKey(stack model.Stack) string {
	const framesPerLocation = 16
	key := make([]byte, 0, 4*len(stack))
	for _, location := range stack {
		number := r.locations[location]
		if number == 0 && r.frames < maxFrames {
			number = uint32(len(r.locations) + 1)
			r.locations[location], r.frames = number, r.frames+framesPerLocation
		}
		key = binary.LittleEndian.AppendUint32(key, number)
	}
	return string(key)
}

// Stacks returns the number of distinct stacks so far.
func (r *Recording) Stacks() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.places) + len(r.waitStacks)
}

// LostLinks reports whether any sample was kept without its link.
func (r *Recording) LostLinks() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lostLinks
}

// Report returns the totals, after the last Add. Its Resource is zero if there was none.
func (r *Recording) Report() model.Report {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.report
}
