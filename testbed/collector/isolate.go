package collector

import (
	"testing"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

// Isolate is a TestMain for tests that run a collector, which needs free loopback ports.
func Isolate(m *testing.M) {
	jvmtest.Isolate(jvmtest.PrivateNetwork)
	m.Run()
}
