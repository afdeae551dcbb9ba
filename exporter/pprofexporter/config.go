package pprofexporter

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/confmap"

	"github.com/jvmtap/jvmtap/internal/setting"
	"github.com/jvmtap/jvmtap/internal/setting/section"
)

const minSize = 1_000_000

// Config is the pprof exporter's configuration.
type Config struct {
	// Directory receives the files, as <service.name>/<profile>-<pid>-<UTC time>.<instance>.pb.gz. A leading ~ is $HOME.
	Directory string `mapstructure:"directory"`
	// Retention is how long a file is kept after it was written. Zero keeps every file.
	Retention time.Duration `mapstructure:"retention"`
	// MaxSize is the most space that the files may take, in bytes. The oldest go first. Zero is no limit.
	MaxSize setting.Size `mapstructure:"max_size"`
	// Endpoint is the viewer's host:port. The viewer is off when it is empty.
	Endpoint string `mapstructure:"endpoint"`
	// DisableToken lets everybody use the viewer. It is for one behind a proxy that authenticates.
	DisableToken bool `mapstructure:"disable_token"`

	_ struct{} // Forbids unkeyed literals, so that fields can be added.
}

// Unmarshal lets a key without a value keep its default, and a duration be written in days.
func (c *Config) Unmarshal(conf *confmap.Conf) error { return section.Unmarshal(conf, c) }

// Validate reports every mistake in the configuration.
func (c *Config) Validate() error {
	var errs []error
	if strings.TrimSpace(c.Directory) == "" {
		errs = append(errs, errors.New("directory is empty: name a folder, such as ./profiles"))
	}
	// A bare number in YAML is taken for nanoseconds.
	if c.Retention != 0 && c.Retention < time.Second {
		errs = append(errs, fmt.Errorf("retention %v is under a second: give a duration with its unit, such as 24h, or 0s to keep every file", c.Retention))
	}
	if c.MaxSize != 0 && c.MaxSize < minSize {
		errs = append(errs, fmt.Errorf("max_size of %d bytes is under 1MB: give a size with its unit, such as 5GiB, or 0 for no limit", c.MaxSize))
	}
	if c.Endpoint != "" {
		_, port, splitErr := net.SplitHostPort(c.Endpoint)
		if _, err := strconv.ParseUint(port, 10, 16); splitErr != nil || err != nil {
			errs = append(errs, fmt.Errorf("endpoint %q is not host:port: write it as localhost:4041, or leave it out to turn the viewer off", c.Endpoint))
		}
	}
	return errors.Join(errs...)
}
