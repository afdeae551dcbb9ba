package discovery_test

import (
	"archive/zip"
	"flag"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var withAgents = flag.Bool("agents", false, "compare names with those of real OpenTelemetry agents, which are slow to start")

func jarOf(t *testing.T, files map[string]string) string {
	t.Helper()
	var packed strings.Builder
	writer := zip.NewWriter(&packed)
	for name, content := range files {
		member, err := writer.Create(name)
		require.NoError(t, err)
		_, err = io.WriteString(member, content)
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return packed.String()
}

func TestNamesAreTheAgents(t *testing.T) {
	if !*withAgents {
		t.Skip("`make accuracy` runs this")
	}
	jdk := jvmtest.Version(t, 21)
	class, err := os.ReadFile(jvmtest.Compile(t, jdk, "Count", countSource) + "/Count.class")
	require.NoError(t, err)
	const manifest = "Main-Class: Count\r\nImplementation-Title: title\r\nImplementation-Version: 1\r\n"
	folder := t.TempDir()
	writeFiles(t, folder, map[string]string{
		"/plain.jar": jarOf(t, map[string]string{"Count.class": string(class), "META-INF/MANIFEST.MF": manifest, "application.yml": "spring.application.name: flat"}),
		"/boot.jar": jarOf(t, map[string]string{
			"Count.class": string(class), "META-INF/MANIFEST.MF": manifest, "META-INF/build-info.properties": "build.version=2", "BOOT-INF/classes/": "",
			"BOOT-INF/classes/application.yml":      "a: b\n---\nspring: {application: {name: '${NAME:packed}'}}",
			"BOOT-INF/classes/bootstrap.properties": "spring.application.name=bootstrap",
		}),
		"/cwd/application.yaml": "spring: {application: {name: beside}}",
		"/otel.properties":      "otel.resource.attributes=service.name=file,service.version=3,team=a%20b\r\n",
		"/options":              "-Dotel.javaagent.configuration-file=otel.properties # comment\n-jar 'boot.jar'",
	})
	for _, c := range []struct{ want, command string }{
		{"title", "env java -jar plain.jar"},
		{"${NAME:packed}", "env java -jar boot.jar"},
		{"beside", "env -C cwd java -jar ../boot.jar"},
		{"operand", "env SPRING_APPLICATION_NAME=variable java -Dspring.application.name=property -jar boot.jar --spring.application.name=operand"},
		{"file", "env java @options --spring.application.name=operand"},
	} {
		for _, agent := range []jvmtest.Agent{jvmtest.NewestAgent, jvmtest.OldAgent} {
			t.Run(string(agent)+"/"+c.want, func(t *testing.T) {
				before, after, _ := strings.Cut(c.command, " java ")
				jvm := jvmtest.Run(t, jdk, nil, slices.Concat([]string{"env", "-C", folder}, strings.Fields(before),
					[]string{jdk.Tool("java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}, agent.Flags(t), []string{
						"-Dotel.instrumentation.common.default-enabled=false", "-Dotel.instrumentation.runtime-telemetry.enabled=true", "-Dotel.metrics.exporter=logging-otlp",
					}, strings.Fields(after))...)
				jvm.Await("ready")
				ours := open(t, jvm.PID).Resource
				require.NoError(t, jvm.Stdin.Close())
				jvm.Wait()
				output := strings.Join(jvm.Lines(), "\n")
				theirs := func(key string) string {
					match := regexp.MustCompile(`"key":"` + key + `","value":{"stringValue":"([^"]*)"`).FindStringSubmatch(output)
					require.NotNil(t, match, "no %s in %s", key, output)
					return match[1]
				}
				assert.Equal(t, c.want, ours.ServiceName)
				assert.Equal(t, theirs("service.name"), ours.ServiceName)
				assert.Equal(t, theirs("service.version"), ours.ServiceVersion)
				for _, attribute := range ours.Declared {
					assert.Equal(t, theirs(attribute.Key), attribute.Text)
				}
			})
		}
	}
}
