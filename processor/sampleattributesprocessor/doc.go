//go:generate mdatagen metadata.yaml

// Package sampleattributesprocessor repeats resource attributes on each sample of a profile, for back ends that filter
// by a sample's attributes alone. It is a processor so that it can follow those that add resource attributes.
package sampleattributesprocessor
