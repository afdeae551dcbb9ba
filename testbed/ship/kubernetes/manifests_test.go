// Package kubernetes_test checks deploy/kubernetes against the API's own types.
// It is a module of its own, to keep them out of jvmtap's dependencies.
package kubernetes_test

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	rbac "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("../../../deploy/kubernetes/" + name)
	require.NoError(t, err)
	return data
}

// decode refuses unknown and repeated fields, as the API server's strict validation does.
func decode(manifest []byte) (objects []runtime.Object, err error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(core.AddToScheme(scheme), apps.AddToScheme(scheme), rbac.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(manifest)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		object, _, err := decoder.Decode(document, nil, nil)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
}

func agent(t *testing.T) (*core.ConfigMap, *rbac.ClusterRole, *apps.DaemonSet) {
	t.Helper()
	objects, err := decode(read(t, "daemonset.yaml"))
	require.NoError(t, err)
	require.Len(t, objects, 6)
	account, role, binding := objects[2].(*core.ServiceAccount), objects[3].(*rbac.ClusterRole), objects[4].(*rbac.ClusterRoleBinding)
	set := objects[5].(*apps.DaemonSet)
	assert.Equal(t, role.Name, binding.RoleRef.Name)
	assert.Equal(t, []rbac.Subject{{Kind: "ServiceAccount", Name: account.Name, Namespace: account.Namespace}}, binding.Subjects)
	assert.Equal(t, account.Namespace+"/"+account.Name, set.Namespace+"/"+set.Spec.Template.Spec.ServiceAccountName)
	return objects[1].(*core.ConfigMap), role, set
}

func TestDaemonSet(t *testing.T) {
	config, _, set := agent(t)
	pod := set.Spec.Template.Spec
	container := pod.Containers[0]
	assert.Equal(t, set.Spec.Selector.MatchLabels, set.Spec.Template.Labels)
	assert.Equal(t, config.Namespace, set.Namespace)
	assert.Equal(t, config.Name, pod.Volumes[0].ConfigMap.Name)
	assert.Equal(t, pod.Volumes[0].Name, container.VolumeMounts[0].Name)
	assert.Equal(t, pod.Volumes[1].Name, pod.InitContainers[0].VolumeMounts[0].Name)
	assert.True(t, pod.HostPID)
	assert.Positive(t, container.Resources.Limits.Memory().Value())
	assert.Positive(t, container.Resources.Limits.Cpu().MilliValue())
	for _, probe := range []*core.Probe{container.StartupProbe, container.LivenessProbe, container.ReadinessProbe} {
		assert.Equal(t, container.Ports[0].Name, probe.HTTPGet.Port.StrVal)
	}
}

func TestAMisspeltFieldIsRefused(t *testing.T) {
	_, err := decode(bytes.Replace(read(t, "daemonset.yaml"), []byte("hostPID: true"), []byte("hostPid: true"), 1))
	require.ErrorContains(t, err, `unknown field "spec.template.spec.hostPid"`)
}

func TestHelmValuesGiveTheSameAgent(t *testing.T) {
	config, role, set := agent(t)
	pod := set.Spec.Template.Spec
	var values struct {
		HostPID         bool
		NodeSelector    map[string]string
		Tolerations     []core.Toleration
		Resources       core.ResourceRequirements
		SecurityContext *core.SecurityContext
		InitContainers  []core.Container
		ExtraVolumes    []core.Volume
		ClusterRole     struct{ Rules []rbac.PolicyRule }
		AlternateConfig runtime.RawExtension
	}
	require.NoError(t, yaml.Unmarshal(bytes.ReplaceAll(read(t, "helm-values.yaml"), []byte("MY_POD_IP"), []byte("POD_IP")), &values))
	assert.Equal(t, pod.HostPID, values.HostPID)
	assert.Equal(t, pod.NodeSelector, values.NodeSelector)
	assert.Equal(t, pod.Tolerations, values.Tolerations)
	assert.Equal(t, pod.Containers[0].Resources, values.Resources)
	assert.Equal(t, pod.Containers[0].SecurityContext, values.SecurityContext)
	assert.Equal(t, pod.InitContainers, values.InitContainers)
	assert.Equal(t, pod.Volumes[1:], values.ExtraVolumes)
	assert.Equal(t, role.Rules, values.ClusterRole.Rules)
	assert.YAMLEq(t, config.Data["config.yaml"], string(values.AlternateConfig.Raw))
}
