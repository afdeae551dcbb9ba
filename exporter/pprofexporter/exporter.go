package pprofexporter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.uber.org/zap"

	"github.com/jvmtap/jvmtap/internal/pprof/convert"
	"github.com/jvmtap/jvmtap/internal/pprof/store"
	"github.com/jvmtap/jvmtap/internal/pprof/viewer"
	"github.com/jvmtap/jvmtap/internal/setting"
)

// maxReportedErrors keeps the error of a request with many bad profiles readable.
const maxReportedErrors = 5

type fileExporter struct {
	config *Config
	logger *zap.Logger

	directory   string
	dir         *store.Dir
	server      *viewer.Server
	stopPruning context.CancelFunc
	pruning     sync.WaitGroup
}

func (e *fileExporter) start(context.Context, component.Host) error {
	var err error
	if e.directory, err = setting.Path(e.config.Directory, os.UserHomeDir); err != nil {
		return fmt.Errorf("directory %w", err)
	}
	if e.directory != e.config.Directory {
		// Under sudo or systemd, this is not the home of whoever wrote the config.
		e.logger.Info("Profiles go under the collector's home", zap.String("directory", e.directory))
	}
	if e.dir, err = store.Create(e.directory); err != nil {
		return fmt.Errorf("cannot write profiles to %q: %w; set directory to a writable folder, on a file system with hard links", e.directory, err)
	}
	if e.config.Endpoint != "" {
		v, err := viewer.New(e.directory)
		if err != nil {
			return err
		}
		if e.server, err = v.Listen(e.config.Endpoint); err != nil {
			return fmt.Errorf("%w; set endpoint to a free address of this host", err)
		}
		e.logger.Info("The profile viewer is ready", zap.String("url", e.server.URL()))
		if !e.server.Loopback() {
			e.logger.Warn("The viewer has no login, and other hosts can reach it; set endpoint to localhost:4041 to keep it private")
		}
	}
	if e.config.Retention > 0 {
		ctx, cancel := context.WithCancel(context.Background())
		e.stopPruning = cancel
		e.pruning.Go(func() { e.prune(ctx) })
	}
	return nil
}

func (e *fileExporter) shutdown(context.Context) error {
	if e.stopPruning != nil {
		e.stopPruning()
		e.pruning.Wait()
	}
	if e.server != nil {
		return e.server.Close()
	}
	return nil
}

// prune sweeps rarely, because a sweep looks at every file.
func (e *fileExporter) prune(ctx context.Context) {
	ticker := time.NewTicker(min(max(e.config.Retention/20, time.Second), time.Hour))
	defer ticker.Stop()
	failing := false
	for {
		err := e.dir.Prune(ctx, time.Now().Add(-e.config.Retention))
		if err != nil && !failing && ctx.Err() == nil {
			e.logger.Warn("Cannot delete old profiles; check the directory's permissions", zap.Error(err))
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// export writes every profile that it can.
func (e *fileExporter) export(_ context.Context, profiles pprofile.Profiles) error {
	var errs []error
	retryable := true
	for p, err := range convert.Convert(profiles) {
		if err != nil {
			retryable = false
		} else if _, err = e.dir.Write(p); err != nil {
			err = fmt.Errorf("writing a profile to %q: %w; check its free space and permissions", e.directory, err)
		} else {
			retryable = false // The sender's second try would write this one twice.
		}
		if err != nil && len(errs) < maxReportedErrors {
			errs = append(errs, err)
		}
	}
	if len(errs) > 0 && !retryable {
		return consumererror.NewPermanent(errors.Join(errs...))
	}
	return errors.Join(errs...)
}
