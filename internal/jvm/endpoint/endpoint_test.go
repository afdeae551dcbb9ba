package endpoint

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/hotspot/oops"
	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// kernel keeps texts by their hash, which is their index plus one.
type kernel struct {
	*Names
	texts   []unwinder.EndpointName
	dropped map[string]int
}

func newKernel() *kernel {
	k := &kernel{dropped: map[string]int{}}
	k.Names = New(func(hash unwinder.EndpointHash) (unwinder.EndpointName, error) {
		if int(hash) > len(k.texts) {
			return unwinder.EndpointName{}, errors.New("forgotten")
		}
		return k.texts[hash-1], nil
	}, func(limit string, count int) { k.dropped[limit] += count })
	return k
}

func (k *kernel) hash(text unwinder.EndpointName) unwinder.EndpointHash {
	k.texts = append(k.texts, text)
	return unwinder.EndpointHash(len(k.texts))
}

func (k *kernel) sample(trace, span byte, request oops.Object, method, route string) model.Sample {
	key := unwinder.Key{Span: unwinder.Span{Trace: [16]byte{trace}, ID: [8]byte{span}}, Request: request}
	if method+route != "" {
		key.Endpoint = k.hash(unwinder.EndpointName{Method: method, Route: route})
	}
	return model.Sample{Link: model.Link{Trace: key.Span.Trace, Span: key.Span.ID}, Endpoint: k.Of(key)}
}

func TestEarlySamplesGetTheirOwnRequestsRoute(t *testing.T) {
	k := newKernel()
	cases := []struct {
		model.Sample
		want string
	}{
		{k.sample(1, 1, 100, "GET", ""), "GET /a"},
		{k.sample(1, 1, 100, "GET", "/*"), "GET /a"},
		{k.sample(1, 2, 100, "GET", "/a"), "GET /a"},
		// The same trace calls again, and has no sample once that route is known.
		{k.sample(1, 3, 200, "GET", ""), "GET"},
		{k.sample(1, 4, 300, "", ""), ""},
		// A GC moves the request's object.
		{k.sample(2, 1, 100, "PUT", ""), "PUT /b"},
		{k.sample(2, 1, 400, "PUT", "/b"), "PUT /b"},
		// These spans do not lead to their request.
		{k.sample(2, 5, 0, "", ""), ""},
		{k.sample(4, 1, 100, "", "root"), "root"},
		{k.sample(4, 2, 0, "", ""), "root"},
		{k.sample(3, 1, 100, "", "one"), "one"},
		{k.sample(3, 2, 200, "", "two"), "two"},
		{k.sample(3, 3, 0, "", ""), ""},
	}
	var profile model.Profile
	for _, c := range cases {
		profile.Samples = append(profile.Samples, c.Sample)
	}
	early := cases[0].Sample
	report := model.Report{
		Profiles: []model.Profile{profile}, Waits: []model.WholeWait{{Link: early.Link, Endpoint: early.Endpoint}},
		Spans: []model.Span{{Trace: early.Link.Trace, Parent: early.Link.Span, Attributes: []model.Attribute{model.Text(model.EndpointKey, early.Endpoint)}}},
	}
	k.Complete(&report)
	for i, c := range cases {
		assert.Equal(t, c.want, profile.Samples[i].Endpoint, i)
	}
	assert.Equal(t, []model.Attribute{model.Bool(model.EndpointGuessedKey, true)}, report.Profiles[0].Attributes, "the second root")
	assert.True(t, report.EndpointsGuessed)
	assert.Equal(t, "GET /a", report.Waits[0].Endpoint)
	assert.Equal(t, "GET /a", report.Spans[0].Attributes[0].Text)

	report = model.Report{Profiles: []model.Profile{{Samples: []model.Sample{k.sample(4, 3, 0, "", "")}}}}
	k.Complete(&report)
	assert.Empty(t, report.Profiles[0].Samples[0].Endpoint, "the trace may have called another endpoint by now")
	assert.Empty(t, report.Profiles[0].Attributes)
	assert.False(t, report.EndpointsGuessed)

	k.sample(4, 1, 100, "", "root")
	report = model.Report{Waits: []model.WholeWait{{Link: k.sample(4, 2, 0, "", "").Link}}}
	k.Complete(&report)
	assert.Equal(t, "root", report.Waits[0].Endpoint)
	assert.True(t, report.EndpointsGuessed, "by a wait alone")
}

func TestNamesAreLimited(t *testing.T) {
	k := newKernel()
	of := func(text unwinder.EndpointName) string { return k.Of(unwinder.Key{Endpoint: k.hash(text)}) }
	assert.Equal(t, "HTTP /a", of(unwinder.EndpointName{Method: "PASSWORD", Route: "/a"}))
	assert.Equal(t, "/tokens/…", of(unwinder.EndpointName{Route: "/tokens/ab", Cut: true}))
	distinct := map[string]bool{}
	for i := range 1000 {
		distinct[of(unwinder.EndpointName{Route: "/" + strings.Repeat("o", 1+i%40) + "/" + strings.Repeat("u", 1+i/40)})] = true
	}
	assert.Len(t, distinct, maxNames-2+1)
	assert.True(t, distinct[model.OtherEndpoints])
	assert.Equal(t, 1000-(maxNames-2), k.dropped["endpoints_full"])
	assert.Equal(t, "HTTP /a", of(unwinder.EndpointName{Method: "OTHER", Route: "/a"}), "a known name stays")
	assert.Equal(t, model.OtherEndpoints, k.Of(unwinder.Key{Endpoint: 1 << 20}))
}
