// Package receiver tests the hotspot receiver on a real engine and a real JVM.
package receiver
