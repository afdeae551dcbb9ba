package discovery

import (
	"fmt"
	"os"
	"os/user"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/jvmtap/jvmtap/internal/jvm/rootfs"
	"github.com/jvmtap/jvmtap/internal/jvm/service"
	"github.com/jvmtap/jvmtap/internal/model"
)

const (
	// maxListBytes bounds the command line, the environment and the mount table.
	maxListBytes = 2 << 20
	// tick is the unit of times in /proc.
	tick = 10 * time.Millisecond
)

// instanceNamespace is what the semantic conventions prescribe for a derived service.instance.id.
var instanceNamespace = uuid.MustParse("4d63009a-8d0f-11ee-aad7-4c796ed8e320")

// ticks is a time since boot.
type ticks uint64

// identify fills in the exported fields.
func (p *Process) identify(t thread, stat procfs.ProcStat, filter Filter) error {
	if err := p.identifyInstance(ticks(stat.Starttime)); err != nil {
		return err
	}
	if err := p.identifyOwner(); err != nil {
		return err
	}
	if err := p.identifyContainer(t); err != nil {
		return err
	}
	return p.identifyService(t, filter)
}

func (p *Process) identifyInstance(start ticks) (err error) {
	bootID, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		// Not wrapped: a missing file here does not mean that the process has gone.
		return fmt.Errorf("reading the boot id: %s", err.Error())
	}
	p.Resource.InstanceID = instanceID(strings.TrimSpace(string(bootID)), p.Resource.PID, start)

	// procfs adds the boot time, which it has only in whole seconds.
	var uptime unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime); err != nil {
		return err
	}
	p.Resource.StartTime = time.Now().Add(time.Duration(start)*tick - time.Duration(uptime.Nano())).Round(0)

	host, err := os.Hostname()
	p.Resource.HostName = service.Clean(host, service.MaxNameBytes)
	return err
}

func instanceID(bootID string, pid model.PID, start ticks) string {
	return uuid.NewSHA1(instanceNamespace, fmt.Appendf(nil, "%s/%d/%d", bootID, pid, start)).String()
}

func (p *Process) identifyService(t thread, filter Filter) (err error) {
	// The command line is hostile input, and this runs on the one goroutine that finds all JVMs.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("reading the JVM's command line: %v", cause)
		}
	}()
	cmd, err := t.command()
	if err != nil {
		return err
	}
	var id service.Identity
	if filter.mayMatchOnceNamed(p) {
		id, p.Unread = rootfs.Read(t.id, func(files *rootfs.FS) (service.Identity, error) { return service.AsAgent(cmd, files) })
	}
	if id.Name == "" {
		id, _ = service.AsAgent(cmd, nil) // No file, no error.
	}
	r := &p.Resource
	p.Main, r.ServiceName, r.NameGuessed, r.ServiceVersion, r.Declared = id.Main, id.Name, id.Guessed, id.Version, id.Attributes
	r.AgentMetrics = id.AgentMetrics
	return nil
}

func (t thread) command() (cmd service.Command, err error) {
	executable, err := t.executable()
	if err != nil {
		return cmd, err
	}
	cmd.Executable = path.Base(executable)
	if cmd.Arguments, err = t.readList("cmdline"); err != nil {
		return cmd, err
	}
	if cmd.Environment, err = t.readList("environ"); err != nil {
		return cmd, err
	}
	if cmd.Executable != "java" {
		cmd.MapsLauncher, err = t.mapsFile("libjli.so")
	}
	if err == nil && slices.ContainsFunc(cmd.Environment, func(v string) bool { return strings.HasPrefix(v, "JDK_JAVA_OPTIONS=") }) {
		cmd.Java8Launcher, err = t.mapsFile("amd64/jli/libjli.so")
	}
	return cmd, err
}

// readList reads NUL-terminated strings. One that the limit cuts short is left out.
func (t thread) readList(name string) ([]string, error) {
	data, err := t.read(name, maxListBytes)
	list := strings.Split(string(data), "\x00")
	return list[:len(list)-1], err
}

func (p *Process) identifyOwner() error {
	proc, err := procfs.NewProc(int(p.Resource.PID))
	if err != nil {
		return err
	}
	status, err := proc.NewStatus()
	if err != nil {
		return err
	}
	p.NamespacePID = p.Resource.PID
	if n := len(status.NSpids); n > 0 {
		p.NamespacePID = model.PID(status.NSpids[n-1])
	}
	p.UID = UID(status.UIDs[1])
	p.User = strconv.FormatUint(uint64(p.UID), 10)
	if account, err := user.LookupId(p.User); err == nil {
		p.User = service.Clean(account.Username, service.MaxNameBytes)
	}
	return nil
}

func (p *Process) identifyContainer(t thread) error {
	proc, err := procfs.NewProc(int(t.id))
	if err != nil {
		return err
	}
	groups, err := proc.Cgroups()
	if err != nil && !isGone(err) { // A kernel without cgroups has no such file.
		return err
	}
	cgroup := chooseCgroup(groups)
	p.Cgroup = service.Clean(cgroup, service.MaxPathBytes)
	p.Resource.ContainerID, p.Resource.PodUID = parseCgroup(cgroup)
	if p.Resource.ContainerID != "" && p.Resource.PodUID == "" && strings.HasPrefix(cgroup, "/../") {
		// Our cgroup namespace hides the part of the path that we share, which for a sidecar is the pod.
		mounts, err := t.read("mountinfo", maxListBytes)
		if err != nil {
			return err
		}
		p.Resource.PodUID = podFromMounts(mounts)
	}
	return nil
}
