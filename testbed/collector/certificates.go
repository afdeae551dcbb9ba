package collector

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// Certificates writes a CA, and a key and a certificate for 127.0.0.1 signed by it, as the examples name them.
// It returns their folder.
func Certificates(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	issue := func(name string, args ...string) {
		output, err := exec.Command("openssl", append([]string{
			"req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=" + name,
			"-keyout", dir + "/" + name + ".key", "-out", dir + "/" + name + ".crt",
		}, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	issue("ca")
	issue("tls", "-CA", dir+"/ca.crt", "-CAkey", dir+"/ca.key", "-addext", "subjectAltName=IP:127.0.0.1")
	return dir
}
