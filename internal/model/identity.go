package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"
)

// JVMID identifies one JVM among those of a service. A PID alone cannot: hosts and containers share PIDs, and Linux
// reuses them.
type JVMID struct {
	PID int64 `json:"pid"`
	// Instance is 8 hexadecimal digits of a hash of service.instance.id. It is empty if that is not known.
	Instance string `json:"instance,omitempty"`
}

// JVMID returns the JVM's identity. Without an instance id, it uses the host and container instead.
func (r Resource) JVMID() JVMID {
	id := JVMID{PID: max(int64(r.PID), 0)}
	if instance := cmp.Or(r.InstanceID, r.HostName+"\x00"+r.ContainerID); instance != "\x00" {
		hash := sha256.Sum256([]byte(instance))
		id.Instance = hex.EncodeToString(hash[:4])
	}
	return id
}

var instancePattern = regexp.MustCompile(`^[0-9a-f]{8}$`)

// ParseJVMID is the inverse of JVMID.Key.
func ParseJVMID(key string) (id JVMID, ok bool) {
	pid, instance, hasInstance := strings.Cut(key, ".")
	number, err := strconv.ParseInt(pid, 10, 64)
	return JVMID{number, instance}, err == nil && (!hasInstance || instancePattern.MatchString(instance))
}

// Key returns the id as text: the PID, and after a dot the instance if there is one.
func (id JVMID) Key() string {
	return strings.TrimSuffix(strconv.FormatInt(id.PID, 10)+"."+id.Instance, ".")
}

// Known reports whether the id names any process.
func (id JVMID) Known() bool { return id != JVMID{} }

// Matches reports whether another id has the parts that are set in this one. The zero id matches all.
func (id JVMID) Matches(other JVMID) bool {
	return (id.PID == 0 || id.PID == other.PID) && (id.Instance == "" || id.Instance == other.Instance)
}

// CompareJVMIDs orders ids by PID, and then by instance.
func CompareJVMIDs(a, b JVMID) int {
	return cmp.Or(cmp.Compare(a.PID, b.PID), cmp.Compare(a.Instance, b.Instance))
}
