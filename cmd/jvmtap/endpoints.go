package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/costs"
	"github.com/jvmtap/jvmtap/cmd/jvmtap/internal/period"
	"github.com/jvmtap/jvmtap/internal/query"
	"github.com/jvmtap/jvmtap/internal/store"
	"github.com/jvmtap/jvmtap/internal/store/index"
	"github.com/jvmtap/jvmtap/internal/terminal"
)

const maxSlowest = 1000

type endpointsFlags struct {
	directory, endpoint, version string
	period                       period.Flags
	baseFrom, baseTo             period.Moment
	compare                      []string
	slowest, limit               int
	asJSON                       bool
}

func endpointsCommand() *cobra.Command {
	var f endpointsFlags
	command := &cobra.Command{
		Use:   "endpoints [SERVICE]",
		Short: "Show what each endpoint costs, and what a release changed, from stored profiles",
		Long: `Show each endpoint's CPU time, allocation and waiting, from a folder that the pprof exporter or record wrote.
If the application's spans were stored too, it adds requests and latency, and gives the costs for each request.

A comparison names the endpoints whose cost for each request has changed. More traffic alone is no change.

It needs no root, but must run as a user who may read the files. Without a range, it takes all that is stored.`,
		Example: `  jvmtap endpoints checkout --directory /var/lib/jvmtap/profiles --last 1h
  jvmtap endpoints checkout --compare 1.4.0,1.5.0
  jvmtap endpoints checkout --from 2026-01-31T14:00 --base-to 2026-01-31T14:00
  jvmtap endpoints checkout --endpoint 'GET /search' --slowest 3`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if err := f.check(); err != nil {
				return err
			}
			return f.run(command.Context(), cmp.Or(args...))
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.directory, "directory", defaultDirectory, "the `folder` of profiles")
	f.period.Register(flags)
	flags.StringVar(&f.endpoint, "endpoint", "", "show only the endpoint with this `name`")
	flags.StringVar(&f.version, "service-version", "", "show only this `version` of the service")
	flags.StringSliceVar(&f.compare, "compare", nil, "compare two versions, given as `OLD,NEW`")
	flags.Var(&f.baseFrom, "base-from", "compare the range with an earlier one, which starts then")
	flags.Var(&f.baseTo, "base-to", "compare the range with an earlier one, which ends then")
	flags.IntVar(&f.slowest, "slowest", 0, "show this `many` of the slowest requests, with their spans")
	flags.IntVar(&f.limit, "limit", 50, "the most endpoints in a table")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON, with every endpoint")
	return command
}

func (f *endpointsFlags) comparesRanges() bool { return !f.baseFrom.IsZero() || !f.baseTo.IsZero() }

func (f *endpointsFlags) check() error {
	if err := f.period.Check(); err != nil {
		return failure(exitUsage, "%s", err)
	}
	switch {
	case f.compare != nil && (len(f.compare) != 2 || slices.Contains(f.compare, "")):
		return failure(exitUsage, "--compare takes two versions, as in --compare 1.4.0,1.5.0")
	case f.compare != nil && f.version != "":
		return failure(exitUsage, "--compare names the versions; leave out --service-version")
	case f.slowest != 0 && (f.compare != nil || f.comparesRanges()):
		return failure(exitUsage, "a comparison has no single requests; leave out --slowest")
	}
	return cmp.Or(inRange("slowest", f.slowest, 0, maxSlowest), inRange("limit", f.limit, 1, math.MaxInt32))
}

func (f *endpointsFlags) run(ctx context.Context, name string) error {
	catalog, err := store.NewCatalog(f.directory)
	if err != nil {
		return err
	}
	service, err := findService(catalog, name)
	if err != nil {
		return err
	}
	open := func(within index.Range, version string) (side query.Side, err error) {
		if within.Length() <= 0 {
			return side, failure(exitUsage, "a range is empty; %s has data %s", service.Name, costs.Period(service.Range))
		}
		side.Query = query.Query{Range: within, Endpoint: f.endpoint, Version: version}
		side.Reader, err = query.Open(catalog, service.Name, query.Totals, within, query.EndpointTypes...)
		return side, err
	}
	within, base := f.ranges(service.Range)
	versions := f.compare
	if versions == nil {
		versions = []string{f.version, f.version}
	}
	current, err := open(within, versions[1])
	if err != nil {
		return err
	}
	switch {
	case f.slowest > 0:
		return f.showSlowest(ctx, service, current)
	case f.compare == nil && !f.comparesRanges():
		return f.showEndpoints(ctx, service, current)
	}
	before, err := open(base, versions[0])
	if err != nil {
		return err
	}
	return f.showComparison(ctx, service, before, current)
}

// ranges returns the range to show, and that of the baseline. An end that is not given meets the other range, or else
// is that of the data.
func (f *endpointsFlags) ranges(data index.Range) (within, base index.Range) {
	within = f.period.Range(data)
	if f.period.Last == 0 && f.period.From.IsZero() {
		within.From = f.baseTo.Or(data.From)
	}
	if !f.comparesRanges() {
		return within, within
	}
	return within, index.Range{From: f.baseFrom.Or(data.From), To: f.baseTo.Or(within.From)}
}

func (f *endpointsFlags) showEndpoints(ctx context.Context, service *query.Service, side query.Side) error {
	answer, err := side.Endpoints(ctx, side.Query)
	switch {
	case err != nil:
		return err
	case len(answer.Rows) == 0:
		return withChoices(ctx, fmt.Errorf("%w match", query.ErrNoProfiles), service, side)
	case f.asJSON:
		return terminal.WriteJSON(os.Stdout, answer)
	}
	return costs.WriteEndpoints(os.Stdout, service.Name, answer, f.limit)
}

func (f *endpointsFlags) showComparison(ctx context.Context, service *query.Service, before, after query.Side) error {
	answer, err := query.Compare(ctx, before, after)
	switch {
	case err != nil:
		return withChoices(ctx, err, service, after)
	case f.asJSON:
		return terminal.WriteJSON(os.Stdout, answer)
	}
	return costs.WriteComparison(os.Stdout, service.Name, before.Query, after.Query, answer, f.limit)
}

func (f *endpointsFlags) showSlowest(ctx context.Context, service *query.Service, side query.Side) error {
	answer, err := side.Slowest(ctx, side.Query, f.slowest)
	switch {
	case err != nil:
		return err
	case f.asJSON:
		return terminal.WriteJSON(os.Stdout, answer)
	case len(answer.Requests) == 0 && f.endpoint != "":
		return withChoices(ctx, errors.New("no request of that endpoint is stored"), service, side)
	}
	return costs.WriteSlowest(os.Stdout, answer)
}

// withChoices adds to an error what the service has.
func withChoices(ctx context.Context, cause error, service *query.Service, side query.Side) error {
	versions := map[string]bool{}
	all, _ := side.Endpoints(ctx, query.Query{Range: side.Query.Range}) // The cause matters more than a second error.
	for _, row := range all.Rows {
		versions[cmp.Or(row.Version, "none")] = true
	}
	if name := side.Query.Endpoint; name != "" && len(all.Rows) > 0 && !slices.ContainsFunc(all.Rows, func(e query.Endpoint) bool { return e.Name == name }) {
		return fmt.Errorf("%w; %s has no endpoint %q in this range. Leave out --endpoint to list them", cause, service.Name, name)
	}
	if len(versions) == 0 {
		return fmt.Errorf("%w; %s has data %s", cause, service.Name, costs.Period(service.Range))
	}
	return fmt.Errorf("%w; %s has data %s, and in this range the versions %s",
		cause, service.Name, costs.Period(service.Range), strings.Join(slices.Sorted(maps.Keys(versions)), ", "))
}

// findService returns the stored service with a name, or without a name the only one.
func findService(catalog *store.Catalog, name string) (*query.Service, error) {
	services, _, err := query.Services(catalog)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, service := range services {
		if service.Name == name || name == "" && len(services) == 1 {
			return service, nil
		}
		names = append(names, service.Name)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%w are stored there; give --directory the folder of the pprof exporter", query.ErrNoProfiles)
	}
	return nil, failure(exitUsage, "name one of the stored services: %s", strings.Join(names, ", "))
}
