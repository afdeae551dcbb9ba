package sampleattributesprocessor

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/jvmtap/jvmtap/processor/sampleattributesprocessor/internal/metadata"
)

func configOf(t *testing.T, text string) *Config {
	t.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(text))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	config := createDefaultConfig().(*Config)
	require.NoError(t, conf.Unmarshal(config))
	return config
}

func TestConfig(t *testing.T) {
	assert.Equal(t, createDefaultConfig(), configOf(t, "keys:"))
	require.NoError(t, configOf(t, "").Validate())
	assert.Equal(t, []string{"team"}, configOf(t, "keys: [team]").Keys)
	require.ErrorContains(t, configOf(t, "keys: []").Validate(), "give 1 to 16")
	require.ErrorContains(t, configOf(t, "keys: [a, b, a]").Validate(), "keys[2]")
}

func TestEachResourceLabelsItsOwnSamples(t *testing.T) {
	profiles := pprofile.NewProfiles()
	dictionary := profiles.Dictionary()
	dictionary.StringTable().Append("", "service.name", "thread.name")
	dictionary.AttributeTable().AppendEmpty()
	for i, value := range []string{"app", "main"} {
		attribute := dictionary.AttributeTable().AppendEmpty()
		attribute.SetKeyStrindex(int32(i + 1))
		attribute.Value().SetStr(value)
	}
	for _, attributes := range []map[string]any{
		{"service.name": "shop", "k8s.pod.name": "shop-0", "container.id": "c"}, {"service.name": "shop", "k8s.pod.name": "shop-1"}, {},
	} {
		resource := profiles.ResourceProfiles().AppendEmpty()
		require.NoError(t, resource.Resource().Attributes().FromRaw(attributes))
		samples := resource.ScopeProfiles().AppendEmpty().Profiles().AppendEmpty().Samples()
		samples.AppendEmpty().AttributeIndices().Append(1, 2)
		samples.AppendEmpty()
	}

	sink := new(consumertest.ProfilesSink)
	processor, err := createProfiles(t.Context(), processortest.NewNopSettings(metadata.Type), createDefaultConfig(), sink)
	require.NoError(t, err)
	assert.True(t, processor.Capabilities().MutatesData)
	// An agent and its gateway may both have the processor.
	require.NoError(t, processor.ConsumeProfiles(t.Context(), profiles))
	require.NoError(t, processor.ConsumeProfiles(t.Context(), sink.AllProfiles()[0]))

	result := sink.AllProfiles()[1]
	var got []string
	for _, resource := range result.ResourceProfiles().All() {
		for _, sample := range resource.ScopeProfiles().At(0).Profiles().At(0).Samples().All() {
			text := ""
			for _, index := range sample.AttributeIndices().All() {
				attribute := result.Dictionary().AttributeTable().At(int(index))
				text += result.Dictionary().StringTable().At(int(attribute.KeyStrindex())) + "=" + attribute.Value().Str() + " "
			}
			got = append(got, text)
		}
	}
	assert.Equal(t, []string{
		"thread.name=main service.name=shop k8s.pod.name=shop-0 ", "service.name=shop k8s.pod.name=shop-0 ",
		"thread.name=main service.name=shop k8s.pod.name=shop-1 ", "service.name=shop k8s.pod.name=shop-1 ",
		"service.name=app thread.name=main ", "",
	}, got)
	assert.Equal(t, 6, result.Dictionary().AttributeTable().Len())
}
