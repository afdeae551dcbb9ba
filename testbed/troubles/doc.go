// Package troubles tests the metrics and log events of a JVM's own troubles, on programs that have one each.
package troubles
