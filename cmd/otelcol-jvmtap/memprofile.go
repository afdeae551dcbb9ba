//go:build ocb

package main

import "runtime"

// Nothing in this collector serves Go's own heap profile, whose table would take a megabyte.
func init() { runtime.MemProfileRate = 0 }
