// Package profiles tests the alloc, lock, wall and heap profiles on real JVMs, through the engine.
package profiles
