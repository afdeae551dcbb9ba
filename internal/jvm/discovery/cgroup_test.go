package discovery

import (
	"strings"
	"testing"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	someContainer = "3f1c9a7be2d04c58a6b1e0f9d8c7b6a5948372615041f2e3d4c5b6a798081726"
	somePod       = "2c48913c-b29f-11e7-9350-020968147796"
	someStaticPod = "9d5f1c0e7a3b4d6f8e2a1b0c9d8e7f60"
)

var expand = strings.NewReplacer("$ID", someContainer, "$NODE", strings.Repeat("ab", 32), "$STATIC", someStaticPod,
	"$POD", somePod, "$_POD", strings.ReplaceAll(somePod, "-", "_")).Replace

var cgroupLayouts = []struct{ path, container, pod string }{
	{"/", "", ""},
	{"/system.slice/tomcat.service", "", ""},
	{"/user.slice/user-1000.slice/vte-spawn-$POD.scope", "", ""},
	{"/docker/$ID", "$ID", ""},
	{"/docker/$NODE/docker/$ID", "$ID", ""},
	{"/docker/0$ID", "", ""},
	{"/system.slice/docker-$ID.scope", "$ID", ""},
	{"/system.slice/docker-$ID.scope/system.slice/app.service", "$ID", ""},
	{"/machine.slice/libpod-$ID.scope/container", "$ID", ""},
	{"/kubepods/pod$POD/$ID", "$ID", "$POD"},
	{"/kubepods/burstable/pod$STATIC/$ID", "$ID", "$STATIC"},
	{"/kubepods/besteffort/pod$POD/crio-$ID", "$ID", "$POD"},
	{"/kubepods.slice/kubepods-pod$_POD.slice/docker-$ID.scope", "$ID", "$POD"},
	{"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod$_POD.slice/cri-containerd-$ID.scope", "$ID", "$POD"},
	{"/kubepods.slice/kubepods-pod$_POD.slice/crio-$ID.scope/container", "$ID", "$POD"},
	{"/kubepods.slice/kubepods-pod$_POD.slice/crio-conmon-$ID.scope", "", "$POD"},
	{"/system.slice/containerd.service/kubepods-burstable-pod$_POD.slice:cri-containerd:$ID", "$ID", "$POD"},
	{"/docker/$NODE/kubelet.slice/kubelet-kubepods-pod$_POD.slice/cri-containerd-$ID.scope", "$ID", "$POD"},
	{"/../../kubepods-besteffort-pod$_POD.slice/cri-containerd-$ID.scope", "$ID", "$POD"},
	{"/../../../burstable/pod$POD/$ID", "$ID", "$POD"},
	{"/../$ID", "$ID", ""},
	{"/../docker-$ID.scope", "$ID", ""},
}

func TestCgroupLayouts(t *testing.T) {
	for _, c := range cgroupLayouts {
		container, pod := parseCgroup(expand(c.path))
		assert.Equal(t, expand(c.container), container, c.path)
		assert.Equal(t, expand(c.pod), pod, c.path)
	}
}

func TestChooseCgroup(t *testing.T) {
	unified := procfs.Cgroup{Path: "/"}
	cpu := procfs.Cgroup{HierarchyID: 4, Controllers: []string{"cpu"}, Path: "/system.slice"}
	systemd := procfs.Cgroup{HierarchyID: 1, Controllers: []string{"name=systemd"}, Path: "/system.slice/a.service"}
	memory := procfs.Cgroup{HierarchyID: 5, Controllers: []string{"memory"}, Path: expand("/docker/$ID")}
	assert.Equal(t, "/", chooseCgroup([]procfs.Cgroup{unified}))
	assert.Equal(t, systemd.Path, chooseCgroup([]procfs.Cgroup{cpu, systemd, unified}))
	assert.Equal(t, memory.Path, chooseCgroup([]procfs.Cgroup{cpu, systemd, memory, unified}))
}

func TestPodFromMounts(t *testing.T) {
	mount := expand("812 790 8:1 /var/lib/kubelet/pods/$POD/etc-hosts /etc/hosts rw,relatime - ext4 /dev/sda1 rw\n")
	assert.Equal(t, somePod, podFromMounts([]byte(mount)))
	assert.Empty(t, podFromMounts([]byte(strings.Replace(mount, " /etc/hosts", " /host/etc/hosts", 1))))
}

func FuzzCgroup(f *testing.F) {
	for _, c := range cgroupLayouts {
		f.Add(expand(c.path))
	}
	f.Fuzz(func(t *testing.T, path string) {
		container, pod := parseCgroup(path)
		require.Regexp(t, `^([0-9a-f]{64})?/([0-9a-f-]{32,36})?$`, container+"/"+pod)
		seenFromNamespace, samePod := parseCgroup("/../../" + path)
		require.Equal(t, container+pod, seenFromNamespace+samePod)
	})
}
