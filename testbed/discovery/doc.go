// Package discovery tests discovery against the kernel and real JVMs. As root it runs in PID and
// mount namespaces of its own, where it sees only the processes that it starts.
package discovery
