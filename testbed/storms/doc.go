// Package storms checks the totals and shares that the shipped config stores for programs that no probe can follow.
package storms
