package apps

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

type application struct {
	name string
	// threads starts the names of the threads that do its work.
	threads string
	// proof is part of a frame's name, which shows that the work is what we meant.
	proof string
	// start runs the application and its load.
	start func(t *testing.T, jdk jvmtest.JDK, flags []string) *jvmtest.JVM
}

var applications = []application{
	{"Spring", jvmtest.TomcatThreads, "Orders.account", spring},
	{"Kafka", "data-plane-kafka-", "ZSTD_compress", kafka},
	{"Netty", "multiThreadIoEventLoopGroup-", "libnetty_transport_native_epoll", netty},
	// Spark renames a worker between tasks, and async-profiler gives all of its samples its last name.
	{"Spark", "Executor task ", "GeneratedIteratorForCodegenStage", spark},
}

func spring(t *testing.T, jdk jvmtest.JDK, flags []string) *jvmtest.JVM {
	jvm, url := jvmtest.Spring(t, jdk, flags...)
	jvm.Load(url + "/orders")
	return jvm
}

func netty(t *testing.T, jdk jvmtest.JDK, flags []string) *jvmtest.JVM {
	jvm, url := startNetty(t, jdk, flags)
	jvm.Load(url)
	return jvm
}

func startNetty(t *testing.T, jdk jvmtest.JDK, flags []string) (jvm *jvmtest.JVM, url string) {
	jvm = jvmtest.Launch(t, jdk, jvmtest.Program{Main: "Gateway", Flags: append(flags, "-Xmx256m"), Classpath: jvmtest.Jars(t, "netty")})
	return jvm, "http://127.0.0.1:" + jvm.Await("ready") + "/search?item=green%20tea&customer=7&tag=new&tag=cheap"
}

func kafka(t *testing.T, jdk jvmtest.JDK, flags []string) *jvmtest.JVM {
	return kafkaAt(t, jdk, flags, "0")
}

// kafkaAt sends the broker a number of records a second, or for 0 as many as it takes.
func kafkaAt(t *testing.T, jdk jvmtest.JDK, flags []string, rate string) *jvmtest.JVM {
	jars, folder := jvmtest.Jars(t, "kafka"), t.TempDir()
	settings, err := os.ReadFile("testdata/broker.properties")
	require.NoError(t, err)
	config := filepath.Join(folder, "broker.properties")
	require.NoError(t, os.WriteFile(config, append(settings, "log.dirs="+filepath.Join(folder, "log")...), 0o644))
	java := func(arguments ...string) *jvmtest.JVM {
		return jvmtest.Run(t, jdk, nil, append([]string{jdk.Tool("java"), "-Xmx512m", "-cp", strings.Join(jars, ":")}, arguments...)...)
	}
	format := java("-XX:TieredStopAtLevel=1", "kafka.tools.StorageTool", "format", "--config", config, "--cluster-id", "jvmtap-testbed-cluster")
	require.Zero(t, format.Wait(), "%q", format.Lines())
	broker := java(append(flags, "kafka.Kafka", config)...)
	jvmtest.Start(t, jdk, jvmtest.Program{Main: "Traffic", Args: []string{"127.0.0.1:9092", rate}, Classpath: jars,
		Flags: []string{"-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"}})
	return broker
}

func spark(t *testing.T, jdk jvmtest.JDK, flags []string) *jvmtest.JVM {
	for name := range strings.FieldsSeq("java.lang java.lang.invoke java.nio java.util jdk.internal.ref sun.nio.ch sun.util.calendar") {
		flags = append(flags, "--add-opens=java.base/"+name+"=ALL-UNNAMED")
	}
	return jvmtest.Launch(t, jdk, jvmtest.Program{Main: "Sales", Flags: append(flags, "-Xmx1g"), Classpath: jvmtest.Jars(t, "spark"),
		Env: []string{"SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost"}})
}
