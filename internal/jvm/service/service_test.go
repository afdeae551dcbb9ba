package service

import (
	"math/rand/v2"
	"path"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func commandOf(line string, environment ...string) Command {
	arguments := strings.Fields(line)
	return Command{Executable: path.Base(arguments[0]), Arguments: arguments, Environment: environment, MapsLauncher: true}
}

// named names a JVM that has no files.
func (c Command) named(t *testing.T) (main, service string) {
	t.Helper()
	id, err := AsAgent(c, nil)
	require.NoError(t, err)
	return id.Main, id.Name
}

func TestMainAndDefaultName(t *testing.T) {
	for _, c := range []struct{ line, main, service string }{
		{"java a.b.Main x", "a.b.Main", "a.b.Main"},
		{"java a/b/Main", "a.b.Main", "a.b.Main"},
		{"java -cp lib.jar -Xmx1g Main -jar other.jar", "Main", "Main"},
		{"java --class-path=lib --add-opens java.base/java.lang=ALL-UNNAMED Main", "Main", "Main"},
		{"java -jar /srv/shop-1.2.jar run", "/srv/shop-1.2.jar", "shop-1.2"},
		{"java -jar -Xmx1g shop.jar", "shop.jar", "shop"},
		{"java -p mods -m shop/a.Main x", "shop/a.Main", "a.Main"},
		{"java --module-path mods --module=shop x", "shop", "shop"},
		{"java src/Hello.java x", "src/Hello.java", "Hello"},
		{"java --source 21 /usr/bin/greet x", "/usr/bin/greet", "greet"},
		{"java @options a.Main", "a.Main", "a.Main"},
		{"java @options -jar shop.jar", "shop.jar", "shop"},
		{"java @options nogui", "", "unknown_service:java"},
		{"java -version", "", "unknown_service:java"},
		{"java -cp", "", "unknown_service:java"},
		{"java -m", "", "unknown_service:java"},
		{"shop -cp lib a.Main", "a.Main", "a.Main"},
		{"keytool -storepass secret", "", "unknown_service:keytool"},
		{"javac -cp lib A.java", "", "unknown_service:javac"},
	} {
		main, service := commandOf(c.line).named(t)
		assert.Equal(t, c.main, main, c.line)
		assert.Equal(t, c.service, service, c.line)
	}
}

func TestEmbeddingProgramHasNoMain(t *testing.T) {
	c := commandOf("jsvc -cp lib -user tomcat Main")
	c.MapsLauncher = false
	main, service := c.named(t)
	assert.Empty(t, main)
	assert.Equal(t, "unknown_service:jsvc", service)
}

func TestConfiguredName(t *testing.T) {
	for _, c := range []struct{ line, environment, want string }{
		{"java -Dotel.service.name=a -Dotel.service.name=b M", "OTEL_SERVICE_NAME=c", "b"},
		{"java M -Dotel.service.name=a", "", "M"},
		{"java -m m -Dotel.service.name=a", "", "m"},
		{"java -cp -Dotel.service.name=a M", "", "M"},
		{"java -Dotel.resource.attributes=service.name=a M", "OTEL_SERVICE_NAME=b", "b"},
		{"java -Dotel.resource.attributes=x=y,service.name=a M", "OTEL_RESOURCE_ATTRIBUTES=service.name=b", "a"},
		{"java -Dotel.resource.attributes=x=y M", "OTEL_RESOURCE_ATTRIBUTES=service.name=b", "M"},
		{"java M", "OTEL_RESOURCE_ATTRIBUTES=my.service.name=x, service.name = a%2Cb+c ,k=v", "a,b+c"},
		{"java M", "OTEL_RESOURCE_ATTRIBUTES=service.name=100%", "100%"},
		{"java M", "OTEL_SERVICE_NAME=", "M"},
		{"java M", "OTEL_SERVICE_NAME=a\r", "a"},
		{"java M", "OTEL_SERVICE_NAME=a\x1b\xffé", "a\uFFFD\uFFFDé"},
		{"java M", "OTEL_SERVICE_NAME=" + strings.Repeat("é", 500), strings.Repeat("é", 127)},
		{"java M", `JAVA_TOOL_OPTIONS=-Xss1m -Dotel.service.name="a b";OTEL_SERVICE_NAME=c`, "a b"},
		{"java M", "JAVA_TOOL_OPTIONS=-Dotel.service.name=a;JDK_JAVA_OPTIONS=-p x '-Dotel.service.name=b'", "b"},
		{"java -Dotel.service.name=a M", "JDK_JAVA_OPTIONS=-Dotel.service.name=b", "a"},
		{"java -Dotel.service.name=a M", "_JAVA_OPTIONS=-Dotel.service.name=b", "b"},
		{"server secret", "JAVA_TOOL_OPTIONS=-Dotel.service.name=a", "a"},
	} {
		_, service := commandOf(c.line, strings.Split(c.environment, ";")...).named(t)
		assert.Equal(t, c.want, service, "%s with %s", c.line, c.environment)
	}
}

func TestJava8IgnoresTheLaunchersVariable(t *testing.T) {
	command := commandOf("java M", "JDK_JAVA_OPTIONS=-Dotel.service.name=b")
	command.Java8Launcher = true
	_, service := command.named(t)
	assert.Equal(t, "M", service)
}

func TestApplicationArgumentsNeverCount(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	options := []string{"-Xmx1g", "-cp Decoy", "-p decoy.jar", "--add-opens a/b=c", "--add-modules=x", "-Dk=v", "@file"}
	operands := append([]string{"-jar x.jar", "-m x", "X.java", "-Dotel.service.name=x"}, options...)
	some := func(words []string) (line string) {
		for range random.IntN(6) {
			line += " " + words[random.IntN(len(words))]
		}
		return line
	}
	for range 1000 {
		line := "java" + some(options) + []string{" App", " -jar App.jar", " -m m/App", " App.java"}[random.IntN(4)] + some(operands)
		_, service := commandOf(line).named(t)
		require.Equal(t, "App", service, line)
	}
}

func FuzzIdentity(f *testing.F) {
	f.Add("java\x00-jar\x00a.jar", "JDK_JAVA_OPTIONS=-p 'a\x00OTEL_RESOURCE_ATTRIBUTES=service.name=%ff%0a")
	f.Add("", "")
	f.Fuzz(func(t *testing.T, arguments, environment string) {
		c := Command{Executable: "java", Arguments: strings.Split(arguments, "\x00"), Environment: strings.Split(environment, "\x00")}
		id, _ := AsAgent(c, nil)
		main, service := id.Main, id.Name
		require.NotEmpty(t, service)
		require.LessOrEqual(t, len(service), MaxNameBytes)
		require.LessOrEqual(t, len(main), MaxPathBytes)
		require.True(t, utf8.ValidString(main) && utf8.ValidString(service))
		require.False(t, strings.ContainsFunc(main+service, unicode.IsControl))
	})
}
