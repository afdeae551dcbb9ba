//go:build ocb

// The Makefile adds this file to those that ocb generates for our collector.
package main

import "go.opentelemetry.io/collector/featuregate"

// Profiles are what this collector is for. --feature-gates is read later, so it still has the last word.
func init() {
	if err := featuregate.GlobalRegistry().Set("service.profilesSupport", true); err != nil {
		panic(err)
	}
}
