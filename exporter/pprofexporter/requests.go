package pprofexporter

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/requests"
)

// newTracker gives the slowest requests about a tenth of max_size, so that they cannot push the profiles out.
func newTracker(config *Config) *requests.Tracker {
	kept := max(cmp.Or(config.Retention, defaultRetention), time.Hour)
	return requests.New(int64(float64(cmp.Or(config.MaxSize, defaultMaxSize)) / 10 / kept.Hours()))
}

// keepStoringRequests writes what the tracker has ready until ctx ends, and then all that it has.
func (f *folder) keepStoringRequests(ctx context.Context) {
	dropped, failing := map[requests.Limit]int{}, false
	ticker := time.NewTicker(requests.TakeEvery)
	defer ticker.Stop()
	for last := false; !last; {
		select {
		case <-ctx.Done():
			last = true
		case <-ticker.C:
		}
		batch := f.requests.Take(time.Now(), last)
		err := f.dir.AppendRequests(batch.Counts, batch.Slowest)
		if err != nil && !failing {
			f.logger.Warn("Cannot store requests; check the directory's free space and permissions", zap.Error(err))
		}
		failing = err != nil || failing && len(batch.Counts)+len(batch.Slowest) == 0
		f.checkSize()
		for limit, count := range batch.Dropped {
			if dropped[limit] == 0 {
				f.logger.Warn("Some requests or spans are not stored; docs/endpoints.md explains the limit", zap.String("limit", string(limit)), zap.Int("count", count))
			}
			dropped[limit] += count
		}
	}
	for limit, count := range dropped {
		f.logger.Info("Requests or spans that were not stored", zap.String("limit", string(limit)), zap.Int("count", count))
	}
}
