package otlp

import "github.com/jvmtap/jvmtap/internal/model"

// These bound the parts of a pprof message, without their strings.
const (
	pprofProfileBytes  = 1024
	pprofSampleBytes   = 20
	pprofLabelBytes    = 10
	pprofLocationBytes = 24
	pprofLineBytes     = 12
	pprofFunctionBytes = 30
	pprofMappingBytes  = 64
	// pprofLinkBytes is the two ids as hexadecimal strings.
	pprofLinkBytes = 52
)

// pprofMeter bounds the size of one profile as a pprof message, which is what Pyroscope counts against
// its burst. That is often several times the size on the wire: each sample repeats its stack, and
// each profile the names.
type pprofMeter struct {
	locations map[*model.Location]bool
	functions map[*model.Function]bool
	mappings  map[*model.Mapping]bool
	threads   map[model.Thread]bool
	endpoints map[string]bool
}

func newPprofMeter() *pprofMeter {
	return &pprofMeter{
		locations: map[*model.Location]bool{}, functions: map[*model.Function]bool{},
		mappings: map[*model.Mapping]bool{nil: true}, threads: map[model.Thread]bool{}, endpoints: map[string]bool{"": true},
	}
}

// add returns the bytes that a sample adds, given how many attributes it has besides its thread's.
func (m *pprofMeter) add(sample *model.Sample, attributes int) int {
	size := pprofSampleBytes + indexBytes*len(sample.Stack) + pprofLabelBytes*(attributes+threadAttributes)
	if sample.Link != (model.Link{}) {
		size += 2*pprofLabelBytes + pprofLinkBytes
	}
	if isNew(m.threads, sample.Thread) {
		size += 2*fieldBytes + len(sample.Thread.Name) + len(sample.Thread.Carrier)
	}
	if isNew(m.endpoints, sample.Endpoint) {
		size += fieldBytes + len(sample.Endpoint)
	}
	for _, location := range sample.Stack {
		if !isNew(m.locations, location) {
			continue
		}
		size += pprofLocationBytes + pprofLineBytes*len(location.Lines)
		if mapping := location.Mapping; isNew(m.mappings, mapping) {
			size += pprofMappingBytes + len(mapping.File) + len(mapping.BuildID)
		}
		for _, line := range location.Lines {
			if f := line.Function; f != nil && isNew(m.functions, f) {
				size += pprofFunctionBytes + len(f.Name) + len(f.SystemName) + len(f.File)
			}
		}
	}
	return size
}

// isNew adds a key to a set, and reports whether it was missing.
func isNew[K comparable](set map[K]bool, key K) bool {
	if set[key] {
		return false
	}
	set[key] = true
	return true
}
