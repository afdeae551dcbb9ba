package otlp

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
)

func TestWhatAJVMMaySayOfItself(t *testing.T) {
	resource := model.Resource{ServiceName: "app", ServiceVersion: "2", NameGuessed: true}
	for _, key := range []string{"team", "k8s.namespace.name", "k8s.pod.uid", "container.id", "host.name", "process.pid", "service.instance.id"} {
		resource.Declared = append(resource.Declared, model.Text(key, "claimed"))
	}
	config := DefaultConfig()
	attributes := func() map[string]any { return NewConverter(config, "").resource(resource).Attributes().AsRaw() }
	want := map[string]any{"service.name": "app", "service.version": "2", "team": "claimed", "k8s.namespace.name": "claimed"}
	assert.Equal(t, want, attributes())
	config.DeferToKubernetes = true
	assert.Equal(t, want, attributes(), "outside a pod")

	resource.PodUID = "uid"
	want = map[string]any{"service.version": "2", "team": "claimed", "k8s.pod.uid": "uid"}
	assert.Equal(t, want, attributes())
	resource.NameGuessed, want["service.name"] = false, "app"
	assert.Equal(t, want, attributes())
}
