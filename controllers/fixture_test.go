package controllers_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimeconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/controllers"
	"quantmark.io/quantmark/controllers/clustertest"
)

const (
	timeout = 2 * time.Minute
	tick    = 150 * time.Millisecond
)

// fixture is one test's namespace, which enforces the restricted Pod Security level, and an operator that watches
// only it and holds only the generated role, as a Role.
type fixture struct {
	*testing.T
	namespace string
	config    controllers.Config
	registry  *prometheus.Registry
	// writes counts the operator's requests that change something, events aside.
	writes atomic.Int64
	stop   func()
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	return newNamespace(t)
}

func newNamespace(t *testing.T) *fixture {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		GenerateName: "test-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"},
	}}
	require.NoError(t, cluster.Client.Create(t.Context(), namespace))
	f := &fixture{T: t, namespace: namespace.Name, registry: prometheus.NewRegistry()}
	f.config = controllers.Config{
		CPUImage: "trainer-cpu", CUDAImage: "trainer-cuda", BackoffLimit: 3, FinishedJobTTL: time.Hour,
		ProgressPort: 8090, PollInterval: 300 * time.Millisecond, Workers: 2, Metrics: f.registry,
	}

	var role rbacv1.Role
	text, err := os.ReadFile(filepath.Join(clustertest.Root(), "config", "rbac", "role.yaml"))
	require.NoError(t, err)
	require.NoError(t, yaml.Unmarshal(text, &role))
	f.create(&rbacv1.Role{ObjectMeta: f.named("operator"), Rules: role.Rules}, &rbacv1.RoleBinding{
		ObjectMeta: f.named("operator"),
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: "operator"},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: operatorUser}},
	})
	return f
}

type roundTripper func(*http.Request) (*http.Response, error)

func (r roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return r(request) }

func (f *fixture) startOperator() {
	api := rest.CopyConfig(operatorAPI)
	api.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(request *http.Request) (*http.Response, error) {
			if request.Method != http.MethodGet && !strings.Contains(request.URL.Path, "/events") {
				f.writes.Add(1)
			}
			return next.RoundTrip(request)
		})
	})
	ctx, cancel := context.WithCancel(context.Background())
	operator, err := controllers.NewManager(ctx, api, manager.Options{
		Cache:      cache.Options{DefaultNamespaces: map[string]cache.Config{f.namespace: {}}},
		Metrics:    metricsserver.Options{BindAddress: "0"},
		Controller: runtimeconfig.Controller{SkipNameValidation: new(true)},
	}, f.config)
	done := make(chan error)
	f.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(f, <-done)
	})
	require.NoError(f, err)
	go func() { done <- operator.Start(ctx) }()
	f.Cleanup(f.stop)
}

// restartOperator returns once the new operator has worked through the jobs that it found.
func (f *fixture) restartOperator() {
	f.stop()
	f.config.Workers = 1
	f.startOperator()
	// One worker takes its queue in order, with what a start finds at the lowest priority. Two idle jobs in turn
	// leave it the time between them to drain that.
	for range 2 {
		probe := clustertest.NewJob(f.namespace, "")
		probe.GenerateName, probe.Spec.Suspend = "probe-", true
		f.create(probe)
		f.awaitState(probe, v1alpha1.ReasonSuspended)
		f.writes.Add(-1)
		f.delete(probe)
	}
}

func (f *fixture) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.namespace, Name: name}
}

func (f *fixture) create(objects ...client.Object) {
	f.Helper()
	for _, object := range objects {
		require.NoError(f, cluster.Client.Create(f.Context(), object))
	}
}

func (f *fixture) delete(object client.Object) {
	f.Helper()
	require.NoError(f, client.IgnoreNotFound(cluster.Client.Delete(f.Context(), object,
		client.PropagationPolicy(metav1.DeletePropagationBackground), client.GracePeriodSeconds(0))))
}

func (f *fixture) patch(object client.Object, text string) {
	f.Helper()
	require.NoError(f, cluster.Client.Patch(f.Context(), object, mergePatch(text)))
}

func (f *fixture) eventually(check func(t *assert.CollectT)) {
	f.Helper()
	require.EventuallyWithT(f, check, timeout, tick)
}

func (f *fixture) list(t require.TestingT, list client.ObjectList, options ...client.ListOption) {
	require.NoError(t, cluster.Client.List(f.Context(), list, append(options, client.InNamespace(f.namespace))...))
}

// awaitEvents waits until a job's events have the given reasons, in any order, among others.
func (f *fixture) awaitEvents(job *v1alpha1.WatermarkJob, reasons ...string) (events []corev1.Event) {
	f.Helper()
	f.eventually(func(t *assert.CollectT) {
		var list corev1.EventList
		f.list(t, &list, client.MatchingFields{"involvedObject.uid": string(job.UID)})
		events = list.Items
		for _, reason := range reasons {
			assert.True(t, slices.ContainsFunc(events, func(e corev1.Event) bool { return e.Reason == reason }), reason)
		}
	})
	return events
}
