package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/controllers/clustertest"
)

const (
	namespace = metav1.NamespaceDefault
	clients   = 8
	patience  = 30 * time.Minute
)

func inParallel(count int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(clients)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

func until(ctx context.Context, done func() (bool, error)) error {
	return wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, patience, true,
		func(context.Context) (bool, error) { return done() })
}

func (b *bench) addUnrelated(ctx context.Context) error {
	bulk := map[string]string{"bulk": strings.Repeat("x", 200_000)}
	return inParallel(3*unrelated, func(i int) error {
		name := metav1.ObjectMeta{Namespace: namespace, Name: fmt.Sprint("unrelated-", i)}
		var object client.Object
		switch i % 3 {
		case 0:
			object = &corev1.ConfigMap{ObjectMeta: name, Data: bulk}
		case 1:
			object = &corev1.Secret{ObjectMeta: name, StringData: bulk}
		default:
			name.Annotations = bulk
			spec := corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "a"}}}
			object = &corev1.Pod{ObjectMeta: name, Spec: spec}
		}
		return b.cluster.Client.Create(ctx, object)
	})
}

// launch applies the jobs numbered from..to, and waits until all up to there have been launched.
func (b *bench) launch(ctx context.Context, from, to int) error {
	err := inParallel(to-from, func(i int) error {
		job := clustertest.NewJob(namespace, fmt.Sprint("release-", from+i))
		job.Spec.Training.Seed = int64(from + i)
		return b.cluster.Client.Create(ctx, job)
	})
	if err != nil {
		return err
	}
	// The operator writes a job's status after it has created the Job, so the costly list comes only at the end.
	if err := b.awaitAll(ctx, to, func(job *v1alpha1.WatermarkJob) bool { return job.Status.RunID != "" }); err != nil {
		return err
	}
	return until(ctx, func() (bool, error) {
		var launched metav1.PartialObjectMetadataList
		launched.SetGroupVersionKind(batchv1.SchemeGroupVersion.WithKind("JobList"))
		err := b.cluster.Client.List(ctx, &launched)
		return len(launched.Items) == to, err
	})
}

// awaitAll watches until that many jobs are done.
func (b *bench) awaitAll(ctx context.Context, count int, isDone func(*v1alpha1.WatermarkJob) bool) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	done := map[string]bool{}
	for len(done) < count {
		changes, err := b.cluster.Client.Watch(ctx, &v1alpha1.WatermarkJobList{})
		if err != nil {
			return err
		}
		for change := range changes.ResultChan() {
			if job, ok := change.Object.(*v1alpha1.WatermarkJob); ok && isDone(job) {
				done[job.Name] = true
			}
			if len(done) == count {
				break
			}
		}
		changes.Stop()
	}
	return nil
}

// finishAll lets every Job succeed, and waits until all jobs are Ready.
func (b *bench) finishAll(ctx context.Context) error {
	var launched batchv1.JobList
	if err := b.cluster.Client.List(ctx, &launched); err != nil {
		return err
	}
	err := inParallel(len(launched.Items), func(i int) error { return b.cluster.Succeed(ctx, &launched.Items[i]) })
	if err != nil {
		return err
	}
	return b.awaitAll(ctx, jobs, func(job *v1alpha1.WatermarkJob) bool {
		return meta.IsStatusConditionTrue(job.Status.Conditions, v1alpha1.ConditionReady)
	})
}
