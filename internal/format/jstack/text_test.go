package jstack

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/hotspot/vthread"
	"github.com/jvmtap/jvmtap/internal/jvm/threaddump"
	"github.com/jvmtap/jvmtap/internal/model"
)

func stackOf(methods ...string) (stack model.Stack) {
	for i, method := range methods {
		function := &model.Function{Name: method, File: "App.java", Java: true}
		stack = append(stack, &model.Location{Lines: []model.Line{{Function: function, Number: 10 + i}}})
	}
	return stack
}

// deadlocked has two threads that each hold the monitor that the other is entering.
func deadlocked() *threaddump.Dump {
	thread := func(id int64, name string, holds oops.Object) *threaddump.Thread {
		return &threaddump.Thread{
			Thread: model.Thread{ID: model.ThreadID(100 + id), Name: name}, Java: true, JavaID: id, Priority: 5, Status: threaddump.BlockedOnEnter,
			Stack: stackOf("App.inner", "App.outer"), Held: []threaddump.Held{{Location: 1, Object: holds, Class: "App$Account"}},
		}
	}
	a, b := thread(1, "a", 0xa0), thread(2, "b", 0xb0)
	for waiter, owner := range map[*threaddump.Thread]*threaddump.Thread{a: b, b: a} {
		lock := &threaddump.Lock{Object: owner.Held[0].Object, Class: "App$Account", Monitor: 0x99, Owner: owner, Ownable: true}
		waiter.Wait = &threaddump.Wait{Kind: threaddump.Entering, Lock: lock}
	}
	return &threaddump.Dump{Threads: []*threaddump.Thread{a, b}, Deadlocks: [][]*threaddump.Thread{{a, b}}}
}

func textOf(t *testing.T, dump *threaddump.Dump, options Options) string {
	var text strings.Builder
	require.NoError(t, WriteText(&text, dump, options))
	return text.String()
}

func TestADeadlockIsWrittenAsByJstack(t *testing.T) {
	text := textOf(t, deadlocked(), Options{})
	assert.Contains(t, text, `nid=0x65 waiting for monitor entry  [0x0000000000000000]
   java.lang.Thread.State: BLOCKED (on object monitor)
	at App.inner(App.java:10)
	- waiting to lock <0x00000000000000b0> (a App$Account)
	at App.outer(App.java:11)
	- locked <0x00000000000000a0> (a App$Account)

`)
	assert.Contains(t, text, `"a":
  waiting to lock monitor 0x0000000000000099 (object 0x00000000000000b0, a App$Account),
  which is held by "b"
`)
	assert.Contains(t, text, "Contended locks:\n  <0x00000000000000b0> (a App$Account)\n    held by \"b\"\n    wanted by \"a\"\n")
	assert.True(t, strings.HasSuffix(text, "\nFound 1 deadlock.\n\n"))
}

func TestAFilterHidesThreadsButNoDeadlock(t *testing.T) {
	text := textOf(t, deadlocked(), Options{Threads: regexp.MustCompile("nobody")})
	assert.NotContains(t, text, "nid=")
	assert.NotContains(t, text, "Contended locks")
	assert.Contains(t, text, "Found 1 deadlock.")
}

func TestNoNameFromAJVMControlsTheTerminal(t *testing.T) {
	const escape = "\x1b[2J"
	dump := deadlocked()
	thread := dump.Threads[0]
	dump.Runtime.VMName, thread.Name, thread.Held[0].Class, thread.Wait.Lock.Class, thread.Stack = escape, escape, escape, escape, stackOf(escape, escape)
	dump.Stragglers, dump.PinnedCarriers = dump.Threads, dump.Threads
	text := textOf(t, dump, Options{})
	assert.Contains(t, text, "[2J")
	assert.NotContains(t, text, "\x1b")
}

// withVirtualThreads adds one virtual thread on its own, and seven that share a stack and each park on their own latch.
func withVirtualThreads(dump *threaddump.Dump) *threaddump.Dump {
	for id := range int64(8) {
		thread := &threaddump.Thread{
			Thread: model.Thread{VirtualID: 30 + id, Name: fmt.Sprint("v", id)}, Status: threaddump.Parked | threaddump.Untimed, Listed: &vthread.Thread{},
			Stack: stackOf("App.await"), Wait: &threaddump.Wait{Kind: threaddump.Parking, Lock: &threaddump.Lock{Object: oops.Object(8 + id), Class: "Latch"}},
		}
		dump.Virtual = append(dump.Virtual, thread)
	}
	dump.Virtual[0].Stack = stackOf("App.other")
	return dump
}

func TestVirtualThreadsWithOneStackAreWrittenOnce(t *testing.T) {
	assert.Contains(t, textOf(t, withVirtualThreads(&threaddump.Dump{}), Options{}), `"v1" #31 virtual
   java.lang.Thread.State: WAITING (parking)
   7 virtual threads have this stack: "v1", "v2", "v3", "v4", "v5", and 2 more
	at App.await(App.java:10)
	- parking to wait for  <various> (a Latch)

"v0" #30 virtual
   java.lang.Thread.State: WAITING (parking)
	at App.other(App.java:10)
	- parking to wait for  <0x0000000000000008> (a Latch)
`)
}

func TestJSONLinksThreadsLocksAndStacks(t *testing.T) {
	var text bytes.Buffer
	require.NoError(t, WriteJSON(&text, withVirtualThreads(deadlocked()), Options{}))
	var got struct {
		jsonDump
		Virtual []jsonUnmounted `json:"virtual_threads"`
		Stacks  [][]string      `json:"virtual_stacks"`
	}
	require.NoError(t, json.Unmarshal(text.Bytes(), &got))
	assert.Equal(t, [][]model.ThreadID{{101, 102}}, got.Deadlocks)
	assert.Equal(t, [][]int64{{1, 2}}, got.DeadlockIDs)
	require.Len(t, got.Threads, 2)
	assert.Equal(t, &jsonWait{Kind: "monitor_enter", Object: "0xb0", Class: "App$Account", Owner: 102, OwnerID: 2}, got.Threads[0].Wait)
	assert.Equal(t, []jsonHeld{{"0xa0", "App$Account", 1}}, got.Threads[0].Locked)
	require.Len(t, got.Virtual, 8)
	assert.Equal(t, [][]string{{"App.await(App.java:10)"}, {"App.other(App.java:10)"}}, got.Stacks)
	assert.Equal(t, "v0", got.Virtual[7].Name)
	assert.Equal(t, 1, got.Virtual[7].Stack)
}
