package install_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"

	"quantmark.io/quantmark/controllers"
)

const setRegistry = "--set=images.registry=registry.example.com/ml"

// helmInstall installs the chart in a new namespace until the test ends, and returns that namespace.
func helmInstall(t *testing.T, values string) string {
	t.Helper()
	awaitNoCRD(t)
	namespace := restrictedNamespace(t)
	output(t, tool(t, "helm", "install", "quantmark", chart, "-n", namespace, setRegistry, "-f", "-"), values)
	t.Cleanup(func() {
		output(t, tool(t, "helm", "uninstall", "quantmark", "-n", namespace), "")
		kubectl(t, "delete", "crd", crdName) // It must have survived, or every job would be gone with it.
	})
	kubectl(t, "wait", "crd", crdName, "--for=condition=Established")
	return namespace
}

func helmTemplate(t *testing.T, values string, args ...string) string {
	t.Helper()
	return output(t, tool(t, "helm", append([]string{"template", chart, setRegistry, "-f", "-"}, args...)...), values)
}

func TestChartRunsJobsWithItsDefaults(t *testing.T) {
	system := helmInstall(t, `
images: {tag: v1, trainerCPU: "mirror.example.com/cpu@sha256:0123"}
operator: {podLabels: {team: ml}, tolerations: [{key: system, operator: Exists}]}
trainer:
  allowedServiceAccounts: ["*/quantmark-*", other]
  podDefaults:
    nodeSelector: {pool: gpus}
    imagePullSecrets: [{name: registry}]
    env: [{name: HTTPS_PROXY, value: "http://proxy.example.com:3128"}]
`)
	operator := operatorPod(t, system)
	require.NoError(t, admitPod(t, system, operator))
	assert.Equal(t, "registry.example.com/ml/quantmark-operator:v1", operator.Spec.Containers[0].Image)
	assert.Equal(t, "ml", operator.Labels["team"])
	assert.Len(t, operator.Spec.Tolerations, 1)
	runOperator(t, system)

	jobs := restrictedNamespace(t)
	for sample, image := range map[string]string{
		"always.yaml":         "registry.example.com/ml/quantmark-trainer-cuda:v1",
		"secret-trigger.yaml": "registry.example.com/ml/quantmark-trainer-cuda:v1",
		"queued.yaml":         "registry.example.com/ml/quantmark-trainer-cuda:v1",
		"cpu-and-volume.yaml": "mirror.example.com/cpu@sha256:0123",
		"signed.yaml":         "mirror.example.com/cpu@sha256:0123",
	} {
		pod := launchSample(t, jobs, sample).Spec.Template
		require.NoError(t, admitPod(t, jobs, pod), sample)
		trainer := pod.Spec.Containers[0]
		assert.Equal(t, image, trainer.Image, sample)
		assert.Equal(t, "1", trainer.Resources.Requests.Cpu().String(), sample)
		assert.Contains(t, trainer.Env, corev1.EnvVar{Name: "HTTPS_PROXY", Value: "http://proxy.example.com:3128"})
		assert.Equal(t, map[string]string{"pool": "gpus"}, pod.Spec.NodeSelector)
		assert.Equal(t, []corev1.LocalObjectReference{{Name: "registry"}}, pod.Spec.ImagePullSecrets)
	}

	for _, namespace := range []string{jobs, system} {
		for _, verb := range []string{"get", "list", "watch"} {
			secrets := authorizationv1.ResourceAttributes{Namespace: namespace, Verb: verb, Resource: "secrets"}
			assert.False(t, allowed(t, operatorAccount(system), secrets), "%s Secrets", verb)
		}
	}
	operator.Spec.SecurityContext = nil
	assert.ErrorContains(t, admitPod(t, system, operator), "violates PodSecurity", "the namespace enforces nothing")
}

func TestNamespacedModeGrantsNothingOutsideItsNamespaces(t *testing.T) {
	first, second, outside := restrictedNamespace(t), restrictedNamespace(t), restrictedNamespace(t)
	values := "namespaces: [" + first + ", " + second + "]"
	assert.NotContains(t, helmTemplate(t, values), "ClusterRole")

	system := helmInstall(t, values)
	runOperator(t, system)
	launchSample(t, first, "always.yaml")
	launchSample(t, second, "always.yaml")
	for _, namespace := range []string{outside, system} {
		assert.False(t, allowed(t, operatorAccount(system),
			authorizationv1.ResourceAttributes{Namespace: namespace, Verb: "create", Group: "batch", Resource: "jobs"}))
	}

	kubectl(t, "create", "rolebinding", "viewer", "-n", first, "--role=quantmark-viewer", "--user=viewer")
	kubectl(t, "create", "rolebinding", "editor", "-n", first, "--role=quantmark-editor", "--user=editor")
	may := func(user, verb, subresource string) bool {
		return allowed(t, user, authorizationv1.ResourceAttributes{
			Namespace: first, Verb: verb, Group: "quantmark.io", Resource: "watermarkjobs", Subresource: subresource,
		})
	}
	require.Eventually(t, func() bool {
		return may("viewer", "list", "") && may("editor", "create", "")
	}, patience, tick)
	assert.False(t, may("viewer", "create", ""))
	assert.False(t, may("editor", "update", "status"), "an editor could forge Ready")
	assert.False(t, may("editor", "patch", "status"), "an editor could forge Ready")
}

func TestChartSwitches(t *testing.T) {
	for text, off := range map[string]string{
		"kind: CustomResourceDefinition": "crds: {install: false}",
		"aggregate-to-edit":              "rbac: {aggregate: false}",
	} {
		assert.Contains(t, helmTemplate(t, ""), text)
		assert.NotContains(t, helmTemplate(t, off), text)
	}
}

func TestChartRefusesBadValues(t *testing.T) {
	for value, message := range map[string]string{
		"images.registry=":                                  "set images.registry",
		"images.pullPolicy=Sometimes":                       "/images/pullPolicy",
		"namespace=models":                                  "'namespace' not allowed",
		"namespaces={Models}":                               "/namespaces/0",
		"trainer.finishedJobTTL=1d":                         "/trainer/finishedJobTTL",
		"trainer.podDefaults.image=mine":                    "'image' not allowed",
		"trainer.podDefaults.resources.memory=1Gi":          "'memory' not allowed",
		"trainer.podDefaults.scratch.storageClassName=fast": "'size' required",
		"monitoring.alerts.enabled=true":                    "needs monitoring.serviceMonitor",
	} {
		printed, err := tool(t, "helm", "template", chart, setRegistry, "--set", value).CombinedOutput()
		require.Error(t, err, value)
		assert.Contains(t, string(printed), message)
	}
}

func TestChartPassesLint(t *testing.T) {
	output(t, tool(t, "helm", "lint", "--strict", chart, setRegistry, "-f", "-"), allMonitoring)
}

func TestValuesSchemaKnowsEveryPodDefault(t *testing.T) {
	type node struct{ Properties map[string]node }
	var schema node
	require.NoError(t, json.Unmarshal([]byte(readFile(t, chart+"/values.schema.json")), &schema))

	var fields []string
	for _, field := range reflect.VisibleFields(reflect.TypeFor[controllers.PodDefaults]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields = append(fields, name)
		}
	}
	known := schema.Properties["trainer"].Properties["podDefaults"].Properties
	assert.ElementsMatch(t, fields, slices.Collect(maps.Keys(known)))
}

func TestChartHoldsTodaysCRDAndRoles(t *testing.T) {
	sources, err := filepath.Glob(repository + "/config/rbac/*role.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, sources)
	for _, source := range append(sources, repository+"/config/crd/quantmark.io_watermarkjobs.yaml") {
		copied := filepath.Join(chart, "generated", filepath.Base(source))
		assert.Equal(t, readFile(t, source), readFile(t, copied), "%s is stale: run make generate", copied)
	}
}
