package frames

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
)

func java(kind model.FrameKind, name string) *model.Location {
	location := model.Synthetic(kind, name)
	location.Lines[0].Function.Java, location.Lines[0].Function.Native = true, kind == model.Stub
	return location
}

func in(library, name string) *model.Location {
	location := model.Synthetic(model.Native, name)
	location.Mapping = &model.Mapping{File: "/lib/" + library}
	return location
}

func TestEachSampleHasOneRow(t *testing.T) {
	run := java(model.C2, "A.run")
	for _, c := range []struct {
		thread string
		stack  model.Stack
		row    string
		mode   Mode
	}{
		{"main", model.Stack{java(model.Interpreted, "A.cold"), run}, "A.cold", Interpreted},
		{"main", model.Stack{in("libjvm.so", "JVM_Sleep"), java(model.Stub, "T.sleep"), run}, "T.sleep", Native},
		{"main", model.Stack{in("libm.so", "fmod"), run}, "A.run", Native},
		{"main", model.Stack{in("libjvm.so", "OptoRuntime::new_array_C"), run}, vmRow, Native},
		{"main", model.Stack{model.Synthetic(model.Stub, "I2C/C2I adapters"), run}, adapterRow, Generated},
		{"main", model.Stack{model.Synthetic(model.Stub, "itable stub"), run}, "[stub] itable stub", Generated},
		{"GC watcher", model.Stack{run}, "A.run", Compiled},
		{"GC Thread#0", model.Stack{in("libjvm.so", "work")}, GCRow, Native},
		{"VM Thread", model.Stack{in("libjvm.so", "VM_GenCollectForAllocation::doit")}, GCRow, Native},
		{"C2 CompilerThread0", model.Stack{in("libjvm.so", "Compile::Optimize")}, CompilerRow, Native},
		{"rocksdb:low", model.Stack{in("librocksdb.so", "compact")}, nativeRow, Native},
	} {
		row, mode := RowOf(model.Sample{Stack: c.stack, Thread: model.Thread{Name: c.thread}})
		assert.Equal(t, c.row, row)
		assert.Equal(t, c.mode, mode, c.row)
	}
}

func TestTheInnermostCallThatTheUserOwnsIsBlamed(t *testing.T) {
	names := []string{"java.lang.Object.wait", "com.zaxxer.hikari.pool.HikariPool.getConnection", "shop.Cart$$Lambda.run", "shop.Cart.save", "shop.Main.main"}
	for count, want := range []string{"", names[0], names[1], names[1], names[3], names[3]} {
		var stack model.Stack
		text := "\tat [truncated]\n"
		for _, name := range names[:count] {
			stack, text = append(stack, java(model.C2, name)), text+"\tat "+name+"\n"
		}
		assert.Equal(t, want, Blamed(stack).Method())
		assert.Equal(t, want, BlamedInText(text))
	}
}
