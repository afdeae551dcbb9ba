// Package stacks tests the stack walker on real JVMs.
package stacks
