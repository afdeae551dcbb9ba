// Package bench measures what jvmtap costs. `make bench` runs it, and docs/performance.md has the method.
package bench
