// Package controllers is the operator. For each WatermarkJob it observes, decides in a pure function, acts, and
// writes status once. It has no webhook and no finalizer, and reads neither Secrets nor S3.
package controllers

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"quantmark.io/quantmark/api/v1alpha1"
)

type reconciler struct {
	client   client.Client
	config   *Config
	events   events.EventRecorder
	metrics  *metrics
	progress *progressPoller
	warnings *warningReader
	// overwritten maps a job's name to the resource version that our last write replaced, until the cache catches up.
	overwritten sync.Map
}

// Reconcile implements reconcile.Reconciler.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	owner := &v1alpha1.WatermarkJob{}
	err := r.client.Get(ctx, request.NamespacedName, owner)
	if stale, _ := r.overwritten.Load(request.NamespacedName); stale == owner.ResourceVersion {
		return reconcile.Result{}, nil // The write is on its way to the cache, and will bring us back.
	}
	r.overwritten.Delete(request.NamespacedName)
	if err != nil || owner.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}

	observed, err := r.observe(ctx, owner)
	if err != nil {
		return reconcile.Result{}, err
	}
	plan := decide(observed, r.config)
	if err := r.remove(ctx, plan.remove); err != nil {
		return reconcile.Result{}, err
	}
	if plan.launch {
		observed.refusal = client.IgnoreAlreadyExists(r.client.Create(ctx, newJob(owner, r.config)))
		if observed.refusal != nil {
			plan = decide(observed, r.config)
		}
	}
	return reconcile.Result{RequeueAfter: plan.recheck}, r.writeStatus(ctx, owner, plan.status)
}

func (r *reconciler) remove(ctx context.Context, children []client.Object) error {
	for _, child := range children {
		// A Job orphans its pods by default. The UID spares a namesake that the cache has not seen yet.
		err := r.client.Delete(ctx, child, client.PropagationPolicy(metav1.DeletePropagationBackground),
			client.Preconditions{UID: new(child.GetUID())})
		if client.IgnoreNotFound(err) != nil && !apierrors.IsConflict(err) {
			return fmt.Errorf("deleting %s: %w", child.GetName(), err)
		}
	}
	return nil
}

// writeStatus tells of a transition only once it is stored, so that none is told twice or told and then lost.
func (r *reconciler) writeStatus(
	ctx context.Context, owner *v1alpha1.WatermarkJob, status v1alpha1.WatermarkJobStatus,
) error {
	before, version := owner.Status, owner.ResourceVersion
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	owner.Status = status
	if err := r.client.Status().Update(ctx, owner); apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil // The newer version will bring us back.
	} else if err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	if owner.ResourceVersion != version {
		r.overwritten.Store(client.ObjectKeyFromObject(owner), version)
	}

	attempt := status.Attempt
	isNewAttempt := before.Attempt.JobName != attempt.JobName
	if attempt.Reason != "" && (isNewAttempt || before.Attempt.Reason == "") {
		r.metrics.attemptEnded(owner.Namespace, attempt)
	}
	previous, current := stateOf(&before), stateOf(&status)
	if isNewAttempt || previous.reason != current.reason || previous.condition != current.condition {
		kind := corev1.EventTypeNormal
		if current.isTrouble() {
			kind = corev1.EventTypeWarning
		}
		r.events.Eventf(owner, nil, kind, current.reason, "Reconcile", "%s", current.message)
		log.FromContext(ctx).Info(current.message, "reason", current.reason, "run", status.RunID)
	}
	return nil
}
