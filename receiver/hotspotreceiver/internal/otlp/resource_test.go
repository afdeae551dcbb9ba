package otlp

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/jvmtap/jvmtap/internal/model"
)

var (
	epoch  = time.Now().Truncate(time.Second)
	shop   = model.Resource{PID: 42, StartTime: epoch.Add(-time.Hour), ServiceName: "shop", InstanceID: "id"}
	worker = model.Thread{ID: 7, JavaID: 21, Name: "wörker 😀"}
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

// jvmtap record takes its attributes from the model, and must write the same ones.
func TestTheDefaultResourceIsTheModels(t *testing.T) {
	r := model.Resource{
		PID: 7, StartTime: time.Unix(1e9, 0), ServiceName: "a", ServiceVersion: "b", InstanceID: "c", RuntimeName: "d", RuntimeVersion: "e",
		RuntimeDescription: "f", HostName: "g", ContainerID: "h", PodUID: "i", Declared: []model.Attribute{model.Text("team", "j"), model.Text("host.name", "k")},
	}
	want, got := map[string]string{}, map[string]string{}
	for _, attribute := range r.Attributes() {
		want[attribute.Key] = attribute.ValueText()
	}
	for key, value := range NewConverter(DefaultConfig(), "v1").resource(r).Attributes().All() {
		got[key] = value.AsString()
	}
	assert.Equal(t, want, got)
}
