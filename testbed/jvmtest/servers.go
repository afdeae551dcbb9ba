package jvmtest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func present(t testing.TB, path string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		Missing(t, path)
	}
	return path
}

// PreloadJemalloc returns the environment variable with which a program uses that allocator.
func PreloadJemalloc(t testing.TB) string {
	t.Helper()
	skipAmongUnitTests(t)
	return "LD_PRELOAD=" + present(t, "/usr/lib/x86_64-linux-gnu/libjemalloc.so.2")
}

func h2For(t testing.TB, jdk JDK) string {
	t.Helper()
	if jdk.Version == 8 {
		return present(t, filepath.Join(ToolsDir(t), "h2-java8"))
	}
	return present(t, H2)
}

// SQL starts testbed/java/Sql.java, which runs until the test ends.
func SQL(t testing.TB, jdk JDK, flags ...string) *JVM {
	t.Helper()
	return Start(t, jdk, Program{Main: "Sql", Args: []string{"3600"}, Flags: flags, Classpath: []string{h2For(t, jdk)}})
}

// Tomcat starts testbed/java/Shop.java, and wrk to keep it under load until the test ends.
func Tomcat(t testing.TB, jdk JDK, args ...string) *JVM {
	t.Helper()
	return TomcatWith(t, jdk, nil, args...)
}

// TomcatWith is Tomcat with more flags, which override the usual ones.
func TomcatWith(t testing.TB, jdk JDK, flags []string, args ...string) *JVM {
	t.Helper()
	jvm, url := QuietTomcat(t, jdk, flags, args...)
	jvm.Load(url)
	return jvm
}

// QuietTomcat is TomcatWith without the load.
func QuietTomcat(t testing.TB, jdk JDK, flags []string, args ...string) (jvm *JVM, url string) {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(Root(t), "testbed/java/Shop.java"))
	require.NoError(t, err)
	program := Program{Main: "Shop", Source: string(source), Args: args, Flags: append([]string{"-Xmx512m"}, flags...), Classpath: []string{h2For(t, jdk)}}
	jars := []string{"tomcat10-embed-core", "jakarta-annotation-api"}
	if jdk.Version == 8 {
		// Tomcat 10.1 needs Java 11.
		program.Source = strings.ReplaceAll(program.Source, "jakarta.", "javax.")
		jars = nil
		for part := range strings.FieldsSeq("catalina coyote util util-scan juli api jni servlet-api jaspic-api annotations-api") {
			jars = append(jars, "tomcat9-"+part)
		}
	}
	for _, jar := range jars {
		program.Classpath = append(program.Classpath, present(t, "/usr/share/java/"+jar+".jar"))
	}
	jvm = Launch(t, jdk, program)
	return jvm, "http://127.0.0.1:" + jvm.Await("ready") + "/"
}

// Spring starts testbed/java/Orders.java, a Spring Boot service that needs JDK 17, and returns it with its URL.
func Spring(t testing.TB, jdk JDK, flags ...string) (jvm *JVM, url string) {
	t.Helper()
	jvm = Launch(t, jdk, Program{Main: "Orders", Flags: append([]string{"-Xmx512m"}, flags...), Classpath: Jars(t, "spring")})
	return jvm, "http://127.0.0.1:" + jvm.Await("ready")
}

// Load keeps wrk asking for a URL until the JVM ends.
func (j *JVM) Load(url string) {
	j.t.Helper()
	load := Run(j.t, j.JDK, nil, "wrk", "-t1", "-c8", "-d1h", url)
	go func() {
		<-j.exited
		load.Kill()
	}()
}

// TomcatThreads starts the names of the threads that serve requests, in Spring too.
const TomcatThreads = "http-nio-"
