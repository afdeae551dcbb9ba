package apps

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unique"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/testbed/record"
)

// method is a class, name and descriptor, in a spelling that both profilers' names can be brought to.
type method string

var (
	separators = strings.NewReplacer("/", ".", "|", ";")
	// hiddenSuffix tells apart the classes of lambdas and lambda forms. We leave it out.
	hiddenSuffix = regexp.MustCompile(`(\$\d+)?[.+]0x[0-9a-f]+`)
)

func methodOf(name string) method {
	name = separators.Replace(name)
	if strings.Contains(name, "0x") {
		name = hiddenSuffix.ReplaceAllString(name, "")
	}
	// The VM makes a linker for each signature. We give that signature, and JVMTI the declared one.
	if strings.HasPrefix(name, "java.lang.invoke.MethodHandle.") {
		name, _, _ = strings.Cut(name, "(")
	}
	return unique.Make(method(name)).Value()
}

// stack holds Java methods alone, from the root. So time in native code and the kernel goes to the method that called it.
type stack struct {
	methods []method
	count   int64
}

type profile []stack

func profileOf(samples record.Samples) (p profile) {
	for _, sample := range samples {
		s := stack{count: sample.Count}
		for _, line := range slices.Backward(record.JavaLines(sample.Stack)) {
			s.methods = append(s.methods, methodOf(line.Function.SystemName))
		}
		p = append(p, s)
	}
	return p
}

func (p profile) count() (count int64) {
	for _, s := range p {
		count += s.count
	}
	return count
}

// rooted keeps the stacks that reach the thread's first method.
func (p profile) rooted() profile {
	return slices.DeleteFunc(slices.Clone(p), func(s stack) bool { return len(s.methods) == 0 || s.methods[0] != "java.lang.Thread.run()V" })
}

// shares are percentages of a profile's samples.
type shares map[method]float64

func (p profile) shares(charged func([]method) []method) shares {
	result, all := shares{}, float64(p.count())
	for _, s := range p {
		for _, m := range charged(s.methods) {
			result[m] += 100 * float64(s.count) / all
		}
	}
	return result
}

func (p profile) self() shares {
	return p.shares(func(methods []method) []method { return methods[max(len(methods)-1, 0):] })
}

// total leaves out broken stacks, which would take time from the callers that they lack.
func (p profile) total() shares {
	return p.rooted().shares(func(methods []method) []method { return slices.Compact(slices.Sorted(slices.Values(methods))) })
}

// overlap is the time that both give to the same methods, as a percentage of what the more generous gives to any.
func (a shares) overlap(b shares) float64 {
	var common, ofA, ofB float64
	for m, share := range a {
		common, ofA = common+min(share, b[m]), ofA+share
	}
	for _, share := range b {
		ofB += share
	}
	return 100 * common / max(ofA, ofB)
}

// differences describes the methods on which two profiles disagree most.
func (a shares) differences(b shares) string {
	either := maps.Clone(a)
	maps.Copy(either, b)
	sorted := slices.SortedFunc(maps.Keys(either), func(x, y method) int { return cmp.Compare(math.Abs(a[y]-b[y]), math.Abs(a[x]-b[x])) })
	var text strings.Builder
	for _, m := range sorted[:min(len(sorted), 8)] {
		fmt.Fprintf(&text, "%6.2f %6.2f %s\n", a[m], b[m], m)
	}
	return text.String()
}

func TestComparison(t *testing.T) {
	const root = "java/lang/Thread.run()V_[0]"
	theirs := parseCollapsed(t, "[work 1 tid=7];"+root+";a/B.f(La/B|)V_[j];a/B.f(La/B|)V_[i];write;sys_write_[k] 6\n"+
		"[work 1 tid=7];"+root+";a/B$$Lambda.0x00007f01.g()V_[1] 2\n"+
		"[work 2 tid=8];[break_compiled];a/B.h()V_[j] 2\n"+
		"[idle tid=9];"+root+" 90\n", "work")
	assert.Equal(t, shares{"a.B.f(La.B;)V": 60, "a.B$$Lambda.g()V": 20, "a.B.h()V": 20}, theirs.self())
	assert.Equal(t, shares{"java.lang.Thread.run()V": 100, "a.B.f(La.B;)V": 75, "a.B$$Lambda.g()V": 25}, theirs.total())
	assert.InDelta(t, 70, theirs.self().overlap(shares{"a.B.f(La.B;)V": 50, "a.B.h()V": 50}), 1e-9)
	assert.Zero(t, theirs.self().overlap(profile{}.self()))
}
