// Package memory tests the breakdown of resident memory on real JVMs.
package memory
