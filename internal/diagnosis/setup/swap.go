package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const (
	// Less than notableSwap is pages that the JVM touched once.
	notableSwap = 32 << 20
	// These are major page faults in a second. Memory that stays in swap costs nothing.
	faultsAlarm, faultsNote = 100, 5
)

func judgeSwap(ctx context.Context, s *check.Subject) (*check.Finding, error) {
	swapped, swappedErr := s.Metric(ctx, "jvm.memory.swapped")
	faults, faultsErr := s.Metric(ctx, "jvm.memory.major_faults")
	if err := cmp.Or(swappedErr, faultsErr); err != nil {
		return nil, err
	}
	// With metrics, these two are absent only while the host uses no swap space.
	if swapped == nil && s.Resource.PID == 0 {
		return nil, errors.New("no metrics were stored; add a metrics pipeline")
	}
	if swapped == nil || faults == nil || swapped.Max.Value < notableSwap || faults.Rate() < faultsNote {
		return nil, nil
	}
	title := fmt.Sprintf("the JVM is swapping: %s of it is in swap space, and it waits for %.0f pages a second", terminal.Bytes(int64(swapped.Max.Value)), faults.Rate())
	finding := check.AtLevel(faults.Rate()/faultsAlarm, title, s.Command("memory"))
	finding.Evidence = []string{"a GC touches most of the heap, so give the host or container more memory, or the JVM a smaller heap"}
	finding.Estimates = []string{"the kernel counts pages of mapped files among those too"}
	return finding, nil
}
