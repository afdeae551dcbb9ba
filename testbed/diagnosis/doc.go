// Package diagnosis causes incidents in real JVMs, and requires `jvmtap report` to rank the true cause of each first: live, and
// from the folder of a collector with deploy/config.yaml after the JVM has gone.
package diagnosis
