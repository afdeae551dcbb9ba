package discovery

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/internal/model"
)

func TestFilter(t *testing.T) {
	re := regexp.MustCompile
	p := &Process{Resource: model.Resource{PID: 7, ServiceName: "shop"}, Main: "a.Main", User: "app", UID: 1000, Cgroup: "/a.service"}
	for i, c := range []struct {
		matcher Matcher
		want    bool
	}{
		{Matcher{PID: 7, ServiceName: re("^shop$"), Main: re("Main$"), Cgroup: re("service"), User: re("^app$")}, true},
		{Matcher{User: re("^1000$")}, true},
		{Matcher{PID: 8, ServiceName: re("shop")}, false},
		{Matcher{PID: 7, ServiceName: re("cart")}, false},
		{Matcher{Main: re("shop")}, false},
		{Matcher{Cgroup: re("kubepods")}, false},
		{Matcher{User: re("^0$")}, false},
	} {
		assert.Equal(t, c.want, Filter{Include: []Matcher{{PID: 9}, c.matcher}}.matches(p), i)
		assert.Equal(t, !c.want, Filter{Exclude: []Matcher{c.matcher}}.matches(p), i)
		assert.Equal(t, !c.want, Filter{Include: []Matcher{{PID: 7}}, Exclude: []Matcher{c.matcher}}.matches(p), i)
	}
}

func TestOnlyNamedProcessesAreRead(t *testing.T) {
	pids, err := Filter{Include: []Matcher{{PID: 9}, {PID: 7}, {PID: 9}, {PID: 8}}, Exclude: []Matcher{{PID: 8}}}.candidates()
	require.NoError(t, err)
	assert.Equal(t, []model.PID{7, 9}, pids)
	assert.True(t, Filter{Include: []Matcher{{PID: 9}, {Main: regexp.MustCompile("a")}}}.mayMatch(7))
}

func TestAJVMThatIsRuledOutNeedsNoName(t *testing.T) {
	p := &Process{User: "app"}
	app, other := regexp.MustCompile("app"), regexp.MustCompile("other")
	assert.True(t, Filter{Include: []Matcher{{User: app, ServiceName: other}}, Exclude: []Matcher{{User: app, Main: other}}}.mayMatchOnceNamed(p))
	assert.False(t, Filter{Include: []Matcher{{User: other, ServiceName: app}}}.mayMatchOnceNamed(p))
	assert.False(t, Filter{Exclude: []Matcher{{User: app}}}.mayMatchOnceNamed(p))
}
