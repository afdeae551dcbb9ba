package discovery_test

import (
	"archive/zip"
	"flag"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

var withAgents = flag.Bool("agents", false, "compare names with those of real OpenTelemetry agents, which are slow to start")

// ownSource prints the resource of a span from the agent's own, hidden API.
const ownSource = `public class Own {
    static final String API = "io.opentelemetry.javaagent.shaded.io.opentelemetry.api.";

    public static void main(String[] args) throws Exception {
        Object tracer = Class.forName(API + "GlobalOpenTelemetry").getMethod("getTracer", String.class).invoke(null, "own");
        Object builder = Class.forName(API + "trace.Tracer").getMethod("spanBuilder", String.class).invoke(tracer, "own");
        Object span = Class.forName(API + "trace.SpanBuilder").getMethod("startSpan").invoke(builder);
        java.lang.reflect.Field resource = span.getClass().getDeclaredField("resource");
        resource.setAccessible(true);
        System.out.println("resource " + resource.get(span));
        System.in.read();
    }
}`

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
	class, err := os.ReadFile(jvmtest.Compile(t, jdk, "Own", ownSource) + "/Own.class")
	require.NoError(t, err)
	const manifest = "Main-Class: Own\r\nImplementation-Title: title\r\nImplementation-Version: 1\r\n"
	folder := t.TempDir()
	writeFiles(t, folder, map[string]string{
		"/plain.jar": jarOf(t, map[string]string{"Own.class": string(class), "META-INF/MANIFEST.MF": manifest, "application.yml": "spring.application.name: flat"}),
		"/boot.jar": jarOf(t, map[string]string{
			"Own.class": string(class), "META-INF/MANIFEST.MF": manifest, "META-INF/build-info.properties": "build.version=2", "BOOT-INF/classes/": "",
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
					[]string{jdk.Tool("java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"}, agent.Flags(t),
					[]string{"-Dotel.instrumentation.common.default-enabled=false"}, strings.Fields(after))...)
				theirs, ours := jvm.Await("resource "), open(t, jvm.PID).Resource
				assert.Equal(t, c.want, ours.ServiceName)
				for _, attribute := range append(ours.Declared, model.Text("service.name", ours.ServiceName), model.Text("service.version", ours.ServiceVersion)) {
					assert.Contains(t, theirs, attribute.Key+`="`+attribute.Text+`"`)
				}
			})
		}
	}
}
