//go:build backends

package backends_test

import (
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jvmtap/jvmtap/testbed/jvmtest"
)

const prometheusAPI = "http://127.0.0.1:9090/api/v1/"

// variables are what Grafana would put in.
var variables = strings.NewReplacer("$service", "shop", "$instance", ".+", "$__rate_interval", "1m")

type series struct{ Metric map[string]string }

func query(t *testing.T, expression string) []series {
	t.Helper()
	data, err := get[struct{ Result []series }](prometheusAPI + "query?query=" + url.QueryEscape(variables.Replace(expression)))
	require.NoError(t, err, expression)
	return data.Result
}

// dashboardQueries maps each query to the labels that its legend or variable needs.
func dashboardQueries(t *testing.T) map[string][]string {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, json.Unmarshal(read(t, "deploy/grafana/dashboard.json"), &dashboard))
	queries := map[string][]string{}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			match := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(variable.Query)
			require.NotNil(t, match, variable.Query)
			queries[match[1]] = match[2:]
		}
	}
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		require.True(t, panel.Type == "row" || len(panel.Targets) > 0, panel.Title)
		for _, target := range panel.Targets {
			queries[target.Expr] = nil
			for _, match := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.LegendFormat, -1) {
				queries[target.Expr] = append(queries[target.Expr], match[1])
			}
		}
	}
	return queries
}

type rule struct{ Name, Query, Health, LastError string }

func alertRules(t *testing.T) (rules []rule) {
	t.Helper()
	data, err := get[struct{ Groups []struct{ Rules []rule } }](prometheusAPI + "rules")
	require.NoError(t, err)
	for _, group := range data.Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}

// startPrometheus serves prometheusAPI until the test ends.
func startPrometheus(t *testing.T, configFile string) {
	t.Helper()
	startBackend(t, "prometheus", "--config.file="+configFile, "--web.listen-address=127.0.0.1:9090", "--web.enable-otlp-receiver").
		Await("Server is ready")
}

func TestPrometheusAnswersTheDashboardAndAlerts(t *testing.T) {
	startPrometheus(t, checkout(t, "testbed/backends/prometheus/config.yaml"))
	t.Setenv("OTEL_SERVICE_NAME", "shop")
	container := jvmtest.NewCgroup(t, "cpu")
	container.LimitCPU(150 * time.Millisecond)
	container.Add(jvmtest.Tomcat(t, jvmtest.Default(t), "faults").PID)
	require.NoError(t, os.Unsetenv("OTEL_SERVICE_NAME"))
	// The collector counts samples only when it takes profiles.
	c := startExample(t, "prometheus.yaml",
		"--config=yaml:{exporters: {pprof: {}}, service: {pipelines: {profiles: {receivers: [hotspot], exporters: [pprof]}}}}")

	// The JVM runs with -Xmx512m.
	const heap = `sum(jvm_memory_used_bytes{job="shop", jvm_memory_type="heap"})`
	c.Until("Prometheus has the heap's size", func() bool { return len(query(t, "2^20 < "+heap+" < 512 * 2^20")) == 1 })

	queries := dashboardQueries(t)
	unanswered := maps.Clone(queries)
	defer func() { assert.Empty(t, unanswered) }()
	c.Until("every query of the dashboard has data", func() bool {
		maps.DeleteFunc(unanswered, func(expression string, _ []string) bool { return len(query(t, expression)) > 0 })
		return len(unanswered) == 0
	})
	for expression, labels := range queries {
		for _, s := range query(t, expression) {
			for _, label := range labels {
				assert.Contains(t, s.Metric, label, expression)
			}
		}
	}

	threshold := regexp.MustCompile(`> [\d.]+`)
	rules := alertRules(t)
	require.Len(t, rules, strings.Count(string(read(t, "deploy/prometheus/alerts.yaml")), "- alert:"))
	for i, r := range rules {
		c.Until(r.Name+" was evaluated", func() bool { return alertRules(t)[i].Health != "unknown" })
		assert.Equal(t, "ok", alertRules(t)[i].Health, r.Name)
		// A rule with a misspelt metric is healthy too, and never fires.
		c.Until(r.Name+" fires without its threshold", func() bool { return len(query(t, threshold.ReplaceAllString(r.Query, ">= 0"))) > 0 })
	}
	c.Stop()
}
