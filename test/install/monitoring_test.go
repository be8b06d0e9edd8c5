package install_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"quantmark.io/quantmark/test/loopback"
)

const allMonitoring = `
monitoring: {serviceMonitor: {enabled: true}, alerts: {enabled: true}, dashboard: {enabled: true}}`

type serviceMonitor struct {
	Spec struct {
		Selector  struct{ MatchLabels labels.Set }
		Endpoints []struct {
			Port        string
			HonorLabels bool
			Relabelings []struct{ TargetLabel string }
		}
	}
}

func TestAlertsAndDashboardReadTheOperatorsMetrics(t *testing.T) {
	system, jobs := helmInstall(t, ""), restrictedNamespace(t)
	manifests := helmTemplate(t, allMonitoring, "-n", system, "--show-only", "templates/monitoring.yaml")
	free, err := loopback.Free(1)
	require.NoError(t, err)
	metrics := free[0].String()
	query := startPrometheus(t, manifests, system, metrics)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NotEmpty(c, query(c, `ALERTS{alertname="QuantmarkOperatorDown"}`))
	}, patience, tick)

	runOperator(t, system, "--metrics-bind-address", metrics)
	launchSample(t, jobs, "always.yaml")
	kubectl(t, "apply", "-n", jobs, "-f", repository+"/config/samples/queued.yaml") // names a forbidden account
	require.NoError(t, server.Succeed(t.Context(), launchSample(t, jobs, "cpu-and-volume.yaml")))

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var alerts []string
		for _, series := range query(c, "ALERTS") {
			alerts = append(alerts, series["alertname"]+" "+series["namespace"]+"/"+series["name"])
		}
		assert.ElementsMatch(c, []string{
			"QuantmarkJobNotStarting " + jobs + "/smollm2",
			"QuantmarkJobStalled " + jobs + "/queued",
		}, alerts)
	}, patience, tick)

	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	configMap := decode[corev1.ConfigMap](t, manifests, "ConfigMap")
	require.NoError(t, json.Unmarshal([]byte(configMap.Data["quantmark.json"]), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for _, panel := range dashboard.Panels {
			assert.NotEmpty(c, query(c, strings.ReplaceAll(panel.Targets[0].Expr, "$namespace", jobs)), panel.Title)
		}
		assert.NotEmpty(c, query(c, `controller_runtime_reconcile_errors_total{controller="watermarkjob"}`))
	}, patience, tick)
}

// startPrometheus scrapes the operator as the chart's ServiceMonitor asks, and loads the chart's rules. The function
// that it returns gives the labels of a query's series.
func startPrometheus(t *testing.T, manifests, namespace, target string) func(require.TestingT, string) []labels.Set {
	t.Helper()
	monitor := decode[serviceMonitor](t, manifests, "ServiceMonitor").Spec
	service, endpoint := decode[corev1.Service](t, manifests, "Service"), monitor.Endpoints[0]
	require.Subset(t, service.Labels, monitor.Selector.MatchLabels)
	require.Subset(t, operatorPod(t, namespace).Labels, service.Spec.Selector)
	require.Equal(t, service.Spec.Ports[0].Name, endpoint.Port)

	free, err := loopback.Free(1)
	require.NoError(t, err)
	dir, address := t.TempDir(), free[0].String()
	rules := decode[struct{ Spec json.RawMessage }](t, manifests, "PrometheusRule").Spec
	require.NoError(t, os.WriteFile(filepath.Join(dir, "rules.yaml"), rules, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [rules.yaml]
scrape_configs:
  - job_name: %s
    honor_labels: %t
    static_configs: [{targets: [%q], labels: {namespace: %s, %s: %[4]s}}]
`, service.Name, endpoint.HonorLabels, target, namespace, endpoint.Relabelings[0].TargetLabel), 0o600))
	background(t, tool(t, "prometheus", "--config.file", filepath.Join(dir, "prometheus.yaml"),
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address))

	return func(t require.TestingT, expression string) (series []labels.Set) {
		response, err := http.PostForm("http://"+address+"/api/v1/query", url.Values{"query": {expression}})
		require.NoError(t, err)
		defer func() { require.NoError(t, response.Body.Close()) }()
		var answer struct {
			Error string
			Data  struct{ Result []struct{ Metric labels.Set } }
		}
		require.NoError(t, json.NewDecoder(response.Body).Decode(&answer))
		require.Empty(t, answer.Error, expression)
		for _, result := range answer.Data.Result {
			series = append(series, result.Metric)
		}
		return series
	}
}
