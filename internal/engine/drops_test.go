package engine

import (
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/jvmtap/jvmtap/internal/model"
	"github.com/jvmtap/jvmtap/unwinder"
)

// droppingKernel has dropped some records, and some waits that lose nothing.
type droppingKernel struct{ *fakeKernel }

func (droppingKernel) Drops() (map[string]int64, error) {
	return map[string]int64{"ring_full": 7, "no_scratch": 0, "exact_waits_full": 9}, nil
}

func TestEachDropIsLoggedOnceAndReportedWithItsJVM(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, log := observer.New(zap.WarnLevel)
		reports := make(chan model.Report, 100)
		e := newEngine(Options{Interval: interval, Logs: true, Logger: zap.New(core)}, func(batch []model.Report) {
			for _, report := range batch {
				reports <- report
			}
		}, droppingKernel{&fakeKernel{ended: make(chan struct{})}})
		e.run(io.NopCloser(nil))
		add := func(id unwinder.TargetID) {
			e.adopt(&fakeJVM{id: id})
			synctest.Wait()
		}
		nextInterval := func() (told []string) {
			time.Sleep(interval)
			synctest.Wait()
			for len(reports) > 0 {
				report := <-reports
				for _, record := range report.Logs {
					told = append(told, fmt.Sprint(report.Resource.PID, " ", record.Name, " ", record.Attributes[0].Number, " ", record.Attributes[1].ValueText()))
				}
			}
			return told
		}
		add(1)
		add(2)
		e.stats.dropOf(1, "executors_full", 3)
		e.stats.dropOf(2, "event_unpaired", 1)
		assert.ElementsMatch(t, []string{
			"1 jvmtap.dropped.executors_full 3 false", "1 jvmtap.dropped.ring_full 7 true", "2 jvmtap.dropped.ring_full 7 true",
		}, nextInterval())

		add(3)
		assert.Empty(t, nextInterval())
		e.stats.dropOf(1, "executors_full", 2)
		assert.Equal(t, []string{"1 jvmtap.dropped.executors_full 2 false"}, nextInterval())

		assert.NoError(t, e.Close())
		var logged []string
		for _, entry := range log.All() {
			logged = append(logged, entry.Context[0].String)
		}
		assert.Equal(t, []string{"executors_full", "ring_full"}, logged)
		assert.Empty(t, e.stats.drops.jvms)
	})
}
