package controllers

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const eventsPerPage = 500

// warning is an event of type Warning.
type warning struct{ reason, message string }

// warningReader finds the causes that Kubernetes gives nowhere but in events: a refused pod, a missing Secret.
// It lists on demand, because a watch would keep every event of the cluster in memory, and it shares each list
// among a namespace's jobs, because the API server reads all of a namespace's events for any selector.
type warningReader struct {
	api     client.Reader
	keepFor time.Duration
	mutex   sync.Mutex
	recent  *cache.Expiring
}

func newWarningReader(api client.Reader, keepFor time.Duration) *warningReader {
	return &warningReader{api: api, keepFor: keepFor, recent: cache.NewExpiring()}
}

type warningsKey struct{ namespace, kind string }

// about returns an object's latest event if that is a warning. Any later event shows that the cause has cleared.
func (r *warningReader) about(ctx context.Context, kind string, object metav1.Object) *warning {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	key := warningsKey{object.GetNamespace(), kind}
	cached, _ := r.recent.Get(key)
	warnings, found := cached.(map[types.UID]*warning)
	if !found {
		var err error
		if warnings, err = r.list(ctx, key); err != nil {
			log.FromContext(ctx).Error(err, "Cannot read events, so status may not say why a pod is waiting")
		}
		r.recent.Set(key, warnings, r.keepFor)
	}
	return warnings[object.GetUID()]
}

func (r *warningReader) list(ctx context.Context, key warningsKey) (map[types.UID]*warning, error) {
	warnings := map[types.UID]*warning{}
	latest := map[types.UID]string{}
	for next := ""; ; {
		var page corev1.EventList
		err := r.api.List(ctx, &page, client.InNamespace(key.namespace),
			client.MatchingFields{"involvedObject.kind": key.kind}, client.Limit(eventsPerPage), client.Continue(next))
		if err != nil {
			return nil, err
		}
		for _, event := range page.Items {
			uid := event.InvolvedObject.UID
			// Timestamps are whole seconds, too coarse to order a pod's first events.
			order, err := resourceversion.CompareResourceVersion(event.ResourceVersion, latest[uid])
			if err == nil && order < 0 {
				continue
			}
			latest[uid] = event.ResourceVersion
			delete(warnings, uid)
			if event.Type == corev1.EventTypeWarning {
				warnings[uid] = &warning{event.Reason, event.Message}
			}
		}
		if next = page.Continue; next == "" {
			return warnings, nil
		}
	}
}
