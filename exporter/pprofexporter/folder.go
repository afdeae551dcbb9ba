package pprofexporter

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/requests"
	"github.com/jvmtap/jvmtap/internal/setting"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/viewer"
)

const (
	// lateness is how long after a window's end its last files are expected. A later file causes the window to be
	// rolled up again.
	lateness = 20 * time.Second
	// revisited is how far back each pass but the first searches for such files.
	revisited = 6 * time.Hour
	// idleFactor holds rolling up to a quarter of a core, when a whole folder is due.
	idleFactor = 3
)

// folder is a directory in use, with its viewer and its upkeep.
type folder struct {
	config *Config
	logger *zap.Logger
	// users is guarded by the factory's lock.
	users int

	path     string
	dir      *store.Dir
	server   *viewer.Server
	requests *requests.Tracker

	// fullAt is the count of written bytes at which the directory may have reached max_size.
	fullAt   atomic.Int64
	full     chan struct{}
	toldFull bool
	stop     context.CancelFunc
	upkeep   sync.WaitGroup
}

func openFolder(config *Config, logger *zap.Logger) (*folder, error) {
	f := &folder{config: config, logger: logger, full: make(chan struct{}, 1), requests: newTracker(config)}
	var err error
	if f.path, err = setting.Path(config.Directory, os.UserHomeDir); err != nil {
		return nil, fmt.Errorf("directory %w", err)
	}
	if f.path != config.Directory {
		// Under sudo or systemd, this is not the home of whoever wrote the config.
		logger.Info("Profiles go under the collector's home", zap.String("directory", f.path))
	}
	if f.dir, err = store.Create(f.path); err != nil {
		return nil, fmt.Errorf("cannot write profiles to %q: %w; set directory to a writable folder, on a file system with hard links", f.path, err)
	}
	if config.Endpoint != "" {
		if err := f.serve(); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	f.stop = cancel
	f.upkeep.Go(func() { f.keepStoringRequests(ctx) })
	f.upkeep.Go(func() {
		// Nothing is rolled up that is about to be deleted.
		prune := f.warnOnce("Cannot delete old profiles; check the directory's permissions", f.prune)
		prune(ctx)
		f.upkeep.Go(func() { f.keepRollingUp(ctx) })
		f.keepPruning(ctx, prune)
	})
	return f, nil
}

func (f *folder) serve() error {
	v, err := viewer.New(f.path)
	if err != nil {
		return err
	}
	var token viewer.Token
	if !f.config.DisableToken {
		token, err = viewer.LoadToken(filepath.Join(f.path, store.TokenFile))
		if err != nil {
			return fmt.Errorf("cannot keep the viewer's token: %w; set directory to a folder of the collector's own, with free space", err)
		}
	}
	f.server, err = v.Listen(f.config.Endpoint, token)
	if err != nil {
		return fmt.Errorf("%w; set endpoint to a free address of this host", err)
	}
	f.logger.Info("The profile viewer is ready", zap.String("url", f.server.URL()))
	if !f.server.Loopback() {
		f.logger.Warn("Other hosts can reach the viewer, and its traffic is not encrypted; set endpoint to localhost:4041 to keep it private")
	}
	return nil
}

func (f *folder) close() error {
	f.stop()
	f.upkeep.Wait()
	if f.server != nil {
		return f.server.Close()
	}
	return nil
}

// warnOnce wraps a task so that only the first of consecutive failures is logged.
func (f *folder) warnOnce(message string, task func(context.Context) error) func(context.Context) {
	failing := false
	return func(ctx context.Context) {
		err := task(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			f.logger.Warn(message, zap.Error(err))
		}
		failing = err != nil
	}
}

// keepPruning sweeps rarely, because a sweep checks every file.
func (f *folder) keepPruning(ctx context.Context, prune func(context.Context)) {
	ticker := time.NewTicker(min(max(cmp.Or(f.config.Retention/20, time.Hour), time.Second), time.Hour))
	defer ticker.Stop()
	for {
		f.checkSize()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-f.full:
		}
		prune(ctx)
	}
}

func (f *folder) prune(ctx context.Context) (err error) {
	if f.config.Retention > 0 {
		err = f.dir.Prune(ctx, time.Now().Add(-f.config.Retention))
	}
	if limit, written := int64(f.config.MaxSize), f.dir.Written(); limit > 0 {
		size, since, shrinkErr := f.dir.Shrink(ctx, limit)
		if !since.IsZero() && !f.toldFull {
			f.toldFull = true
			f.logger.Info("The profiles have reached max_size, so the oldest are deleted from now on", zap.Duration("kept", time.Since(since)))
		}
		// Shrink normally leaves a tenth free. If it could not, avoid calling it again at every write.
		f.fullAt.Store(written + max(limit-size, limit/100))
		err = cmp.Or(err, shrinkErr)
	}
	return err
}

// checkSize follows each write.
func (f *folder) checkSize() {
	if f.config.MaxSize > 0 && f.dir.Written() > f.fullAt.Load() {
		select {
		case f.full <- struct{}{}:
		default:
		}
	}
}

func (f *folder) keepRollingUp(ctx context.Context) {
	sleep := func(d time.Duration) {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	since := time.Unix(0, 0)
	rollUp := f.warnOnce("Cannot roll up some profiles, so long ranges of them open slowly", func(ctx context.Context) error {
		return f.dir.RollUp(ctx, since, time.Now().Add(-lateness), func(worked time.Duration) {
			f.checkSize()
			sleep(idleFactor * worked)
		})
	})
	for ctx.Err() == nil {
		rollUp(ctx)
		since = time.Now().Add(-revisited)
		sleep(time.Until(time.Now().Add(-lateness).Truncate(store.RollUpEvery).Add(store.RollUpEvery + lateness)))
	}
}
