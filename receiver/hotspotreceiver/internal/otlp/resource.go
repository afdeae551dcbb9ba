package otlp

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/jvmtap/jvmtap/internal/model"
)

func (c *Converter) resource(r model.Resource) pcommon.Resource {
	b := c.metrics.NewResourceBuilder()
	known := func(set func(string), value string) {
		if value != "" {
			set(value)
		}
	}
	// k8s_attributes adds only what a resource lacks.
	deferred := c.config.DeferToKubernetes && r.PodUID != ""
	if !deferred || !r.NameGuessed {
		known(b.SetServiceName, r.ServiceName)
	}
	known(b.SetServiceVersion, r.ServiceVersion)
	known(b.SetServiceInstanceID, r.InstanceID)
	known(b.SetProcessRuntimeName, r.RuntimeName)
	known(b.SetProcessRuntimeVersion, r.RuntimeVersion)
	known(b.SetProcessRuntimeDescription, r.RuntimeDescription)
	known(b.SetHostName, r.HostName)
	known(b.SetContainerID, r.ContainerID)
	known(b.SetK8sPodUID, r.PodUID)
	if r.PID != 0 {
		b.SetProcessPid(int64(r.PID))
	}
	if !r.StartTime.IsZero() {
		b.SetProcessCreationTime(r.StartTime.UTC().Format("2006-01-02T15:04:05.000Z"))
	}
	resource := b.Emit()
	for _, attribute := range r.Declared {
		if !model.IdentifiesProcess(attribute.Key) && (!deferred || !strings.HasPrefix(attribute.Key, "k8s.")) {
			resource.Attributes().PutStr(attribute.Key, attribute.Text)
		}
	}
	return resource
}
