package jvmtest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const kotlinSource = `data class Order(val id: Int, val items: List<String>)
fun main() = println((1..9).map { Order(it, listOf("a")) }.groupBy { it.id % 3 }.mapValues { (_, v) -> v.sumOf { it.items.size } })`

// Kotlin starts the Kotlin compiler on a small file, which takes it some seconds.
func Kotlin(t testing.TB, jdk JDK, env ...string) *JVM {
	t.Helper()
	home := present(t, filepath.Join(ToolsDir(t), "kotlin/libexec/kotlin"))
	source := filepath.Join(t.TempDir(), "orders.kt")
	require.NoError(t, os.WriteFile(source, []byte(kotlinSource), 0o644))
	return Run(t, jdk, env, jdk.Tool("java"), "-Xmx512m",
		"-cp", filepath.Join(home, "lib/kotlin-compiler.jar"), "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler", "-kotlin-home", home, source)
}
