package compat

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"

	"github.com/jvmtap/jvmtap/exporter/pprofexporter"
	"github.com/jvmtap/jvmtap/receiver/hotspotreceiver"
	"github.com/jvmtap/jvmtap/testbed/collector"
	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

func TestShippedConfigsStart(t *testing.T) {
	jvmtest.RequireRoot(t)
	env := []string{
		"GATEWAY=127.0.0.1:4317", "TLS_DIR=" + collector.Certificates(t), "POD_IP=127.0.0.1", "MY_POD_IP=127.0.0.1",
		"OTLP_ENDPOINT=https://127.0.0.1:4318", "OTLP_API_KEY=key",
	}
	for _, config := range testdata(t, "configs/*.yaml") {
		t.Run(filepath.Base(config), func(t *testing.T) {
			path, err := filepath.Abs(config)
			require.NoError(t, err)
			collector.Run(t, env, collector.Binary(t), "--config", path).Await(collector.Ready)
		})
	}
}

func TestEveryComponentIsThere(t *testing.T) {
	output(t, collector.Binary(t), "validate", collector.ProfilesGate, "--config", "testdata/every-key.yaml")
}

func TestEveryKeyIsTaken(t *testing.T) {
	file, err := confmaptest.LoadConf("testdata/every-key.yaml")
	require.NoError(t, err)
	for name, factory := range map[string]component.Factory{
		"receivers::hotspot": hotspotreceiver.NewFactory(), "exporters::pprof": pprofexporter.NewFactory(),
	} {
		written, err := file.Sub(name)
		require.NoError(t, err)
		want := leaves(written)
		require.NotEmpty(t, want)
		config, taken := factory.CreateDefaultConfig(), confmap.New()
		require.NoError(t, written.Unmarshal(config))
		require.NoError(t, confmap.Validate(config))
		require.NoError(t, taken.Marshal(config))
		got := leaves(taken)
		for leaf := range want {
			assert.True(t, got[leaf], "%s%s", name, leaf)
		}
		if *recording {
			assert.Equal(t, want, got, "every-key.yaml lacks keys")
		}
	}
}

// leaves returns each path and its value, those in lists too.
func leaves(conf *confmap.Conf) names {
	found := names{}
	eachLeaf("", conf.ToStringMap(), func(path string, value any) {
		if value != "" {
			found.add(path, fmt.Sprint(value))
		}
	})
	return found
}

// eachLeaf walks decoded YAML or JSON.
func eachLeaf(path string, value any, visit func(path string, value any)) {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			eachLeaf(path+"."+key, child, visit)
		}
	case []any:
		for _, child := range value {
			eachLeaf(path+"[]", child, visit)
		}
	case nil:
	default:
		visit(path, value)
	}
}
