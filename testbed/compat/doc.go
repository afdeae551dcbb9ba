// Package compat holds jvmtap to its release, commit 7e45a04: what was written against it keeps working, and
// what it stored opens whole. README.md says where the test data came from.
package compat
