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

// maxLinkedFrames is where a recording gives up links, which grow with each request, to leave room for stacks.
const maxLinkedFrames = maxFrames / 2

// maxTimes is 20 minutes of eight busy cores at 99 Hz. A stack that is sampled after that has only the recording's interval.
const maxTimes = 1 << 20

var overflow = model.Stack{model.Mark(marker.TooManyStacks)}

// Recording is safe for concurrent use. Its zero value is empty.
type Recording struct {
	mu        sync.Mutex
	report    model.Report
	locations map[*model.Location]uint32
	places    map[sampleKey]int
	frames    int
	times     int
	lostLinks bool
}

type sampleKey struct {
	profile model.ProfileType
	stack   string
	thread  model.Thread
	state   string
	link    model.Link
}

// Add adds an interval. Of a profile that is a snapshot, it keeps the last.
func (r *Recording) Add(report model.Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.places == nil {
		r.locations, r.places = map[*model.Location]uint32{}, map[sampleKey]int{}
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

// extend adds an interval's time and attributes to a total. The total's sampled share is the average over its time.
func extend(total *model.Profile, interval model.Profile) {
	sampled := total.SampledShare()*total.Duration.Seconds() + interval.SampledShare()*interval.Duration.Seconds()
	share := sampled / (total.Duration + interval.Duration).Seconds()
	total.Duration = interval.Start.Add(interval.Duration).Sub(total.Start)
	for _, attribute := range interval.Attributes {
		if !slices.ContainsFunc(total.Attributes, func(a model.Attribute) bool { return a.Key == attribute.Key }) {
			total.Attributes = append(total.Attributes, attribute)
		}
	}
	if i := slices.IndexFunc(total.Attributes, func(a model.Attribute) bool { return a.Key == model.SampledShareKey }); i >= 0 && share < 1 {
		total.Attributes[i].Double = share
	}
}

func (r *Recording) addSample(total *model.Profile, sample model.Sample) {
	const framesPerSample = 24
	key := sampleKey{total.Type, r.stackKey(sample.Stack), sample.Thread, sample.State, sample.Link}
	place, known := r.places[key]
	if !known && r.frames >= maxLinkedFrames && sample.Link != (model.Link{}) {
		key.link, sample.Link, r.lostLinks = model.Link{}, model.Link{}, true
		place, known = r.places[key]
	}
	if !known && r.frames >= maxFrames {
		key, sample = sampleKey{profile: total.Type}, model.Sample{Stack: overflow, Count: sample.Count, Value: sample.Value}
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
	return len(r.places)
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
