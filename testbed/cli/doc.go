// Package cli runs the built jvmtap command on real JVMs. It does so in PID and mount namespaces of its
// own, where the command sees only the processes that a test starts. The tests therefore take turns.
package cli
