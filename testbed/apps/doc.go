// Package apps measures stacks on programs that others wrote, beside async-profiler. `make accuracy` runs it.
package apps
