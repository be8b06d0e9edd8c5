package controllers

import (
	"context"
	"errors"
	"net/http"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"quantmark.io/quantmark/api/v1alpha1"
)

// The operator reads no Secret. It deletes a pod only when a sidecar keeps a failed trainer's pod from ending.
//
// +kubebuilder:rbac:groups=quantmark.io,resources=watermarkjobs,verbs=get;list;watch
// +kubebuilder:rbac:groups=quantmark.io,resources=watermarkjobs/status,verbs=update
// +kubebuilder:rbac:groups=batch,resources=jobs,verbs=list;watch;create;delete
// +kubebuilder:rbac:groups="",resources=pods,verbs=list;watch;delete
// +kubebuilder:rbac:groups="",resources=events,verbs=list
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

// NewScheme holds the only kinds that the operator handles.
func NewScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(corev1.AddToScheme(scheme), batchv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme))
}

// NewManager returns the operator, ready to start. It sets the scheme of options and what their cache holds.
func NewManager(
	ctx context.Context, api *rest.Config, options manager.Options, config Config,
) (manager.Manager, error) {
	err := config.Validate()
	if err != nil {
		return nil, err
	}
	if options.Scheme, err = NewScheme(); err != nil {
		return nil, err
	}
	if options.Cache, err = ownObjectsOnly(options.Cache); err != nil {
		return nil, err
	}
	mgr, err := manager.New(api, options)
	if err != nil {
		return nil, err
	}
	// Asking for the informer now fails the start if the CRD is missing, and makes readiness wait for it.
	if _, err := mgr.GetCache().GetInformer(ctx, &v1alpha1.WatermarkJob{}); err != nil {
		return nil, err
	}
	r := &reconciler{
		client:   mgr.GetClient(),
		config:   &config,
		events:   mgr.GetEventRecorder("quantmark-operator"),
		metrics:  newMetrics(mgr.GetCache()),
		progress: newProgressPoller(mgr.GetCache(), &config),
		warnings: newWarningReader(mgr.GetAPIReader(), config.PollInterval),
	}
	toOwner := handler.EnqueueRequestsFromMapFunc(ownerOf)
	return mgr, errors.Join(
		mgr.GetFieldIndexer().IndexField(ctx, &batchv1.Job{}, labelOwnerUID, ownerUID),
		mgr.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, labelOwnerUID, ownerUID),
		mgr.Add(r.progress),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return r.metrics.serve(ctx, config.Metrics) })),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("cache", cacheSynced(mgr)),
		builder.ControllerManagedBy(mgr).
			For(&v1alpha1.WatermarkJob{}).
			Watches(&batchv1.Job{}, toOwner).
			Watches(&corev1.Pod{}, toOwner).
			WatchesRawSource(source.Channel(r.progress.changed, toOwner)).
			WithOptions(controller.Options{MaxConcurrentReconciles: config.Workers}).
			Complete(r),
	)
}

func ownerUID(child client.Object) []string {
	return []string{child.GetLabels()[labelOwnerUID]}
}

func ownerOf(_ context.Context, child client.Object) []reconcile.Request {
	name := types.NamespacedName{Namespace: child.GetNamespace(), Name: child.GetAnnotations()[keyOwner]}
	return []reconcile.Request{{NamespacedName: name}}
}

func cacheSynced(mgr manager.Manager) healthz.Checker {
	return func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), 500*time.Millisecond)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the cache has not synced")
		}
		return nil
	}
}
