package jvmtest

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"slices"
	"testing"
)

// Traced starts a mode of testbed/java/Traced.java.
func Traced(t testing.TB, jdk JDK, mode string, flags ...string) *JVM {
	t.Helper()
	return Start(t, jdk, Program{Main: "Traced", Args: []string{mode}, Flags: flags, Classpath: Jars(t, "sdk")})
}

// TracedService starts testbed/java/TracedService.java under an agent.
func TracedService(t testing.TB, jdk JDK, agent Agent, flags ...string) (jvm *JVM, url string) {
	t.Helper()
	sdk := Jars(t, "sdk")
	jvm = Launch(t, jdk, Program{
		Main: "TracedService", Flags: slices.Concat(agent.Flags(t), []string{"-Xmx256m", "-XX:TieredStopAtLevel=1"}, flags),
		Classpath: slices.Concat(Jars(t, "spring"), sdk, []string{Classes(t, jdk, "Traced", sdk...)}),
	})
	return jvm, "http://127.0.0.1:" + jvm.Await("ready")
}

// GetInTrace makes a sampled request, whose trace id is random but for its last digit.
func GetInTrace(url string, digit byte) (trace string, err error) {
	var id [16]byte
	_, _ = rand.Read(id[:]) // It never fails.
	id[15] = id[15]&0xf0 | digit
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	trace = fmt.Sprintf("%x", id)
	request.Header.Set("traceparent", "00-"+trace+"-00000000000000ff-01")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", url, response.Status)
	}
	return trace, nil
}
