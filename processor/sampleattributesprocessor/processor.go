package sampleattributesprocessor

import (
	"context"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"
)

// labels are the attributes that the samples of one resource get.
type labels struct {
	indices []int32
	// replaced holds every attribute of the table that has one of their keys.
	replaced map[int32]bool
}

func (c *Config) repeat(_ context.Context, profiles pprofile.Profiles) (pprofile.Profiles, error) {
	for _, resource := range profiles.ResourceProfiles().All() {
		labels, err := c.labelsOf(resource.Resource().Attributes(), profiles.Dictionary())
		if err != nil {
			return profiles, err
		}
		for _, scope := range resource.ScopeProfiles().All() {
			for _, profile := range scope.Profiles().All() {
				labels.putOn(profile.Samples())
			}
		}
	}
	return profiles, nil
}

func (c *Config) labelsOf(resource pcommon.Map, dictionary pprofile.ProfilesDictionary) (labels, error) {
	result, keys := labels{replaced: map[int32]bool{}}, map[int32]bool{}
	texts, table := dictionary.StringTable(), dictionary.AttributeTable()
	// Index 0 of each table stands for none.
	if texts.Len() == 0 {
		texts.Append("")
	}
	if table.Len() == 0 {
		table.AppendEmpty()
	}
	for _, key := range c.Keys {
		value, ok := resource.Get(key)
		if !ok {
			continue
		}
		keyIndex, err := pprofile.SetString(texts, key)
		if err != nil {
			return result, err
		}
		attribute := pprofile.NewKeyValueAndUnit()
		attribute.SetKeyStrindex(keyIndex)
		value.CopyTo(attribute.Value())
		index, err := pprofile.SetAttribute(table, attribute)
		if err != nil {
			return result, err
		}
		result.indices, keys[keyIndex] = append(result.indices, index), true
	}
	for i, attribute := range table.All() {
		if keys[attribute.KeyStrindex()] {
			result.replaced[int32(i)] = true
		}
	}
	return result, nil
}

func (l labels) putOn(samples pprofile.SampleSlice) {
	var indices []int32
	for _, sample := range samples.All() {
		indices = indices[:0]
		for _, index := range sample.AttributeIndices().All() {
			if !l.replaced[index] {
				indices = append(indices, index)
			}
		}
		indices = append(indices, l.indices...)
		sample.AttributeIndices().FromRaw(indices)
	}
}
