package install_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"quantmark.io/quantmark/test/manual"
)

func TestOverlayOfTheManualRunsJobs(t *testing.T) {
	awaitNoCRD(t)
	overlay := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(overlay, "quantmark/config"), os.DirFS(repository+"/config")))
	kustomization := manual.Blocks(t, repository+"/docs/operating.md", "Install with kustomize", "yaml")[0]
	require.NoError(t, os.WriteFile(filepath.Join(overlay, "kustomization.yaml"), []byte(kustomization), 0o600))

	manifests := output(t, tool(t, "kustomize", "build", overlay), "")
	output(t, tool(t, "kubectl", "apply", "-f", "-"), manifests)
	t.Cleanup(func() {
		// With no controller manager, a namespace is never done deleting.
		output(t, tool(t, "kubectl", "delete", "--wait=false", "-f", "-"), manifests)
	})
	kubectl(t, "wait", "crd", crdName, "--for=condition=Established")

	const system = "quantmark-system"
	operator := operatorPod(t, system)
	require.NoError(t, admitPod(t, system, operator))
	assert.Equal(t, "registry.example.com/ml/quantmark-operator:v1", operator.Spec.Containers[0].Image)
	runOperator(t, system)

	jobs := restrictedNamespace(t)
	assert.Equal(t, "registry.example.com/ml/quantmark-trainer-cuda:v1",
		launchSample(t, jobs, "always.yaml").Spec.Template.Spec.Containers[0].Image)
	assert.Equal(t, "registry.example.com/ml/quantmark-trainer-cpu:v1",
		launchSample(t, jobs, "cpu-and-volume.yaml").Spec.Template.Spec.Containers[0].Image)
}

func TestKustomizeAndHelmDeployTheSameOperator(t *testing.T) {
	fromHelm := helmTemplate(t, "", "--set=images.registry=localhost")
	fromKustomize := output(t, tool(t, "kustomize", "build", repository+"/config/default"), "")

	pod := func(manifests string) corev1.PodSpec {
		spec := decode[appsv1.Deployment](t, manifests, "Deployment").Spec.Template.Spec
		// Each passes its settings in its own way, and the tests that run the operator cover those.
		container := &spec.Containers[0]
		container.Args, container.Env, container.ImagePullPolicy, spec.Volumes = nil, nil, "", nil
		return spec
	}
	assert.Equal(t, pod(fromHelm), pod(fromKustomize))

	podDefaults := func(manifests string) string {
		return decode[corev1.ConfigMap](t, manifests, "ConfigMap").Data["pod-defaults.yaml"]
	}
	assert.YAMLEq(t, podDefaults(fromHelm), podDefaults(fromKustomize))
}

// decode returns the first object of a kind.
func decode[T any](t *testing.T, manifests, kind string) (object T) {
	t.Helper()
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		if strings.Contains(document, "\nkind: "+kind+"\n") {
			require.NoError(t, yaml.Unmarshal([]byte(document), &object))
			return object
		}
	}
	require.Fail(t, "no such object", kind)
	return object
}
