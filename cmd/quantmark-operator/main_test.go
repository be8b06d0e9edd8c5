package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"quantmark.io/quantmark/controllers/clustertest"
	"quantmark.io/quantmark/test/loopback"
)

// asOperator makes the test binary run main, so that a test can start and signal real processes.
const asOperator = "QUANTMARK_TEST_AS_OPERATOR"

var images = []string{"--cpu-image=cpu", "--cuda-image=cuda"}

func TestMain(m *testing.M) {
	if os.Getenv(asOperator) != "" {
		main()
		return
	}
	m.Run()
}

func TestBadSettingsStopTheStart(t *testing.T) {
	misspelt := filepath.Join(t.TempDir(), "defaults.yaml")
	require.NoError(t, os.WriteFile(misspelt, []byte("nodeSelectors: {pool: gpu}"), 0o600))
	for arg, want := range map[string]string{
		"--cuda-image=":                "CUDA image",
		"--pod-defaults=" + misspelt:   `unknown field "nodeSelectors"`,
		"--image-pull-policy=always":   `"always" is none of`,
		"--allowed-service-accounts=[": "not a valid pattern",
		"--finished-job-ttl=0":         "a minute or more",
		"extra":                        `unexpected argument "extra"`,
	} {
		_, err := parseFlags(slices.Concat(images, []string{arg}))
		assert.ErrorContains(t, err, want)
	}
}

type replica struct {
	process         *exec.Cmd
	metrics, probes string
}

func startReplica(t *testing.T, cluster *clustertest.Cluster) *replica {
	t.Helper()
	free, err := loopback.Free(2)
	require.NoError(t, err)
	r := &replica{metrics: free[0].String(), probes: free[1].String()}
	r.process = exec.CommandContext(t.Context(), os.Args[0], append([]string{
		"--kubeconfig", cluster.Kubeconfig, "--namespaces=default,kube-public", "--leader-elect",
		"--leader-election-namespace=default",
		"--metrics-bind-address", r.metrics, "--health-probe-bind-address", r.probes,
	}, images...)...)
	r.process.Env, r.process.Stderr = append(os.Environ(), asOperator+"=1"), t.Output()
	require.NoError(t, r.process.Start())
	t.Cleanup(func() { _ = r.process.Wait() }) // The context has killed it by then.
	eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, "ok", get(t, r.probes+"/healthz"))
		assert.Equal(t, "ok", get(t, r.probes+"/readyz"))
	})
	return r
}

func get(t require.TestingT, address string) string {
	response, err := http.Get("http://" + address)
	require.NoError(t, err)
	defer func() { assert.NoError(t, response.Body.Close()) }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 2*time.Minute, 100*time.Millisecond)
}

func TestOneReplicaLeadsInItsNamespacesAndAnotherTakesOver(t *testing.T) {
	log.SetLogger(logr.Discard())
	cluster, err := clustertest.Start()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Stop()) })
	unwatched := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "unwatched"}}
	require.NoError(t, cluster.Client.Create(t.Context(), unwatched))
	require.NoError(t, cluster.Client.Create(t.Context(), clustertest.NewJob("unwatched", "ignored")))
	launch := func(leader *replica, namespace string, wantJobs int) {
		require.NoError(t, cluster.Client.Create(t.Context(), clustertest.NewJob(namespace, "release")))
		eventually(t, func(c *assert.CollectT) {
			var jobs batchv1.JobList
			require.NoError(c, cluster.Client.List(t.Context(), &jobs))
			assert.Equal(c, wantJobs, len(jobs.Items))
			assert.Contains(c, get(c, leader.metrics+"/metrics"), `namespace="`+namespace+`",reason="Pending"`)
		})
	}

	first := startReplica(t, cluster)
	launch(first, "default", 1)
	second := startReplica(t, cluster)
	assert.NotContains(t, get(t, second.metrics+"/metrics"), "quantmark_watermarkjob",
		"a standby must not double the counts")

	require.NoError(t, first.process.Process.Signal(syscall.SIGTERM))
	require.NoError(t, first.process.Wait())
	launch(second, "kube-public", 2)
}
