package section

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
)

type inner struct {
	Name  string        `mapstructure:"name"`
	Every time.Duration `mapstructure:"every"`
}

type outer struct {
	Own   inner `mapstructure:",squash"`
	Child inner `mapstructure:"child"`
}

// texts is a provider, like env and file: ${text:NAME} stands for some YAML.
type texts map[string]string

func (p texts) Retrieve(_ context.Context, uri string, _ confmap.WatcherFunc) (*confmap.Retrieved, error) {
	return confmap.NewRetrievedFromYAML([]byte(p[uri]))
}
func (texts) Scheme() string                 { return "text" }
func (texts) Shutdown(context.Context) error { return nil }

func TestUnmarshal(t *testing.T) {
	byDefault, week := inner{"default", time.Hour}, inner{"default", 168 * time.Hour}
	for text, want := range map[string]outer{
		"name:\nevery:\nchild:":                     {byDefault, byDefault},
		"child: {name: , every: }":                  {byDefault, byDefault},
		"child: {}\nevery: 7d":                      {week, byDefault},
		"name: ${text:unset}\nevery: ${text:unset}": {byDefault, byDefault},
		"child: {every: '${text:week}'}":            {byDefault, week},
		"child: ${text:section}":                    {byDefault, week},
		"every: 0s\nchild: {name: '${text:007}'}":   {inner{"default", 0}, inner{"007", time.Hour}},
	} {
		provider := texts{"text:main": text, "text:week": "7d", "text:007": "007", "text:section": "name:\nevery: 1w"}
		resolver, err := confmap.NewResolver(confmap.ResolverSettings{
			URIs:              []string{"text:main"},
			ProviderFactories: []confmap.ProviderFactory{confmap.NewProviderFactory(func(confmap.ProviderSettings) confmap.Provider { return provider })},
		})
		require.NoError(t, err)
		conf, err := resolver.Resolve(t.Context())
		require.NoError(t, err)
		got := outer{byDefault, byDefault}
		require.NoError(t, Unmarshal(conf, &got), text)
		assert.Equal(t, want, got, text)
	}
}
