// Package inlining tests that an inlined method is named rightly or marked, and the write that makes it exact.
package inlining
