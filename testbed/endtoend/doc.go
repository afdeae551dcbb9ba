// Package endtoend tests the built collector and the demo, as a user runs them.
package endtoend
