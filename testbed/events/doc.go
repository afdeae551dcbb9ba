// Package events tests spans, logs and totals against real JVMs.
package events
