// Package compat holds jvmtap to its release, commit 31f773f: what was written against it keeps working, and
// what it stored opens whole. README.md says where the test data came from.
package compat
