// Package install_test installs the chart and the kustomization on a real API server, and runs the operator as they
// configure it. Pods do not run here: test/e2e is for those.
package install_test

import (
	"bytes"
	"errors"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	runtimelog "sigs.k8s.io/controller-runtime/pkg/log"

	"quantmark.io/quantmark/controllers/clustertest"
)

const (
	repository = "../.."
	chart      = repository + "/charts/quantmark"
	crdName    = "watermarkjobs.quantmark.io"

	// patience only ends a test that would otherwise hang.
	patience = 2 * time.Minute
	tick     = 100 * time.Millisecond
)

var (
	server *clustertest.Cluster
	admin  client.Client
	// workDir holds the operator's binary, and is the tools' home.
	workDir string
)

func TestMain(m *testing.M) {
	if err := withServer(m); err != nil {
		log.Fatal(err)
	}
}

func withServer(m *testing.M) (err error) {
	runtimelog.SetLogger(logr.Discard())
	if workDir, err = os.MkdirTemp("", "quantmark-install"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(workDir)) }()

	if server, err = clustertest.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	admin = server.Client

	// Installing the CRD is part of what is tested.
	if err := envtest.UninstallCRDs(server.Config, server.CRDInstallOptions); err != nil {
		return err
	}
	m.Run()
	return nil
}

// tool prepares a program that `make test-servers` installs. It can see this test's API server and no other.
func tool(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	path, err := clustertest.Program(name)
	require.NoError(t, err)
	cmd := exec.Command(path, args...)
	cmd.Env = []string{"HOME=" + workDir, "KUBECONFIG=" + server.Kubeconfig}
	return cmd
}

// output runs a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd, stdin string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", cmd, &stderr)
	return string(stdout)
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	return output(t, tool(t, "kubectl", args...), "")
}

// background runs a command until the test ends, and shows its log if the test fails.
func background(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	var logged bytes.Buffer
	cmd.Stdout, cmd.Stderr = &logged, &logged
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		require.NoError(t, cmd.Process.Kill())
		_ = cmd.Wait() // it reports the kill
		if t.Failed() {
			t.Logf("%s\n%s", cmd, &logged)
		}
	})
}

// restrictedNamespace makes a namespace that enforces the restricted Pod Security level.
func restrictedNamespace(t *testing.T) string {
	t.Helper()
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "test-",
		Labels:       map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	require.NoError(t, admin.Create(t.Context(), namespace))
	return namespace.Name
}

// admitPod asks the API server whether it would take a pod of that template.
func admitPod(t *testing.T, namespace string, template corev1.PodTemplateSpec) error {
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name, pod.Namespace = "probe", namespace
	return admin.Create(t.Context(), pod, client.DryRunAll)
}

func allowed(t *testing.T, user string, action authorizationv1.ResourceAttributes) bool {
	t.Helper()
	review := &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &action},
	}
	require.NoError(t, admin.Create(t.Context(), review))
	return review.Status.Allowed
}

// awaitNoCRD lets the deletion of an earlier installation's CRD finish.
func awaitNoCRD(t *testing.T) {
	t.Helper()
	kubectl(t, "wait", "crd", crdName, "--for=delete", "--timeout", patience.String())
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
