package pprof

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/google/pprof/profile"
)

// labelSet is a sample's labels. Thousands of samples have only a few different ones.
type labelSet struct {
	texts, units map[string][]string
	numbers      map[string][]int64
}

func (l labelSet) giveTo(s *profile.Sample) {
	s.Label, s.NumLabel, s.NumUnit = l.texts, l.numbers, l.units
}

// labelMaps identifies a sample's maps.
type labelMaps struct{ texts, numbers, units unsafe.Pointer }

func labelMapsOf(s *profile.Sample) labelMaps {
	return labelMaps{reflect.ValueOf(s.Label).UnsafePointer(), reflect.ValueOf(s.NumLabel).UnsafePointer(), reflect.ValueOf(s.NumUnit).UnsafePointer()}
}

// mergeSharingLabels calls profile.Merge while each sample has, in place of its labels, one that says which they were. It would otherwise
// sort and copy them for each sample, which is most of its time and memory. The result's samples share their maps.
func mergeSharingLabels(profiles []*profile.Profile) (*profile.Profile, error) {
	const standInKey = "set"
	var sets []labelSet
	// Equal labels get one stand-in, and shared maps are compared only once.
	byContent, byMaps := map[string]labelSet{}, map[labelMaps]labelSet{}
	for _, p := range profiles {
		for _, s := range p.Sample {
			id := labelMapsOf(s)
			standIn, known := byMaps[id]
			if !known {
				content := fmt.Sprintf("%q %q %q %v", s.Label, s.NumUnit, slices.Sorted(maps.Keys(s.NumLabel)), s.NumLabel)
				if standIn, known = byContent[content]; !known {
					standIn = labelSet{numbers: map[string][]int64{standInKey: {int64(len(sets))}}}
					sets = append(sets, labelSet{s.Label, s.NumUnit, s.NumLabel})
				}
				byContent[content], byMaps[id] = standIn, standIn
			}
			standIn.giveTo(s)
		}
	}
	merged, err := profile.Merge(profiles)
	if err != nil {
		return nil, err
	}
	for _, s := range merged.Sample {
		sets[s.NumLabel[standInKey][0]].giveTo(s)
	}
	return merged, nil
}
