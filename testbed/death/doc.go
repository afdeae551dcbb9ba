// Package death tests the evidence that a JVM leaves before and as it ends: its thread pools, its heap's holders and its exit.
package death
