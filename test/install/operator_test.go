package install_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

var buildOperator = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-ldflags=-s -w", "-o", workDir, repository+"/cmd/quantmark-operator").
		CombinedOutput()
})

func operatorAccount(namespace string) string {
	return "system:serviceaccount:" + namespace + ":quantmark-operator"
}

func operatorPod(t *testing.T, namespace string) corev1.PodTemplateSpec {
	t.Helper()
	var deployment appsv1.Deployment
	key := client.ObjectKey{Namespace: namespace, Name: "quantmark-operator"}
	require.NoError(t, admin.Get(t.Context(), key, &deployment))
	return deployment.Spec.Template
}

// runOperator does the kubelet's part: it starts the real operator with the arguments, the ConfigMap and the service
// account of the Deployment in that namespace.
func runOperator(t *testing.T, namespace string, flags ...string) {
	t.Helper()
	built, err := buildOperator()
	require.NoError(t, err, "%s", built)

	pod, mounted := operatorPod(t, namespace).Spec, t.TempDir()
	var config corev1.ConfigMap
	key := client.ObjectKey{Namespace: namespace, Name: pod.Volumes[0].ConfigMap.Name}
	require.NoError(t, admin.Get(t.Context(), key, &config))
	for name, text := range config.Data {
		require.NoError(t, os.WriteFile(filepath.Join(mounted, name), []byte(text), 0o600))
	}

	user, err := server.AddUser(envtest.User{
		Name: fmt.Sprintf("system:serviceaccount:%s:%s", namespace, pod.ServiceAccountName),
	}, nil)
	require.NoError(t, err)
	kubeconfig, err := user.KubeConfig()
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(mounted, "kubeconfig"), kubeconfig, 0o600))

	container := pod.Containers[0]
	replacements := []string{container.VolumeMounts[0].MountPath, mounted}
	for _, variable := range container.Env {
		replacements = append(replacements, "$("+variable.Name+")", variable.Value)
	}
	args := []string{
		"--kubeconfig", filepath.Join(mounted, "kubeconfig"), "--leader-election-namespace", namespace,
		"--metrics-bind-address", "0", "--health-probe-bind-address", "0",
	}
	for _, arg := range container.Args {
		args = append(args, strings.NewReplacer(replacements...).Replace(arg))
	}
	background(t, exec.Command(filepath.Join(workDir, "quantmark-operator"), append(args, flags...)...))
}

// launchSample applies a sample, and returns the Job that the operator creates for it.
func launchSample(t *testing.T, namespace, sample string) *batchv1.Job {
	t.Helper()
	file := repository + "/config/samples/" + sample
	name := strings.TrimSpace(kubectl(t, "apply", "-n", namespace, "-o", "name", "-f", file))
	kubectl(t, "wait", "-n", namespace, name, "--for=condition=Reconciling", "--timeout", patience.String())
	key := client.ObjectKey{
		Namespace: namespace,
		Name:      kubectl(t, "get", "-n", namespace, name, "-o", "jsonpath={.status.attempt.jobName}"),
	}
	var job batchv1.Job
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, admin.Get(t.Context(), key, &job))
	}, patience, tick)
	return &job
}
