package controllers

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"quantmark.io/quantmark/api/v1alpha1"
)

const (
	progressTimeout  = 2 * time.Second
	progressRequests = 32
	maxProgressBytes = 4096
	maxStageBytes    = 32
)

// progressPoller asks running trainers how far they are. It works apart from the reconciler, so that a network
// policy which drops its requests holds up no job.
type progressPoller struct {
	pods     client.Reader
	http     *http.Client
	port     int
	interval time.Duration
	changed  chan event.GenericEvent
	latest   atomic.Pointer[map[types.UID]v1alpha1.Progress]
}

func newProgressPoller(pods client.Reader, config *Config) *progressPoller {
	p := &progressPoller{pods: pods, port: config.ProgressPort, interval: config.PollInterval}
	p.changed = make(chan event.GenericEvent)
	p.http = &http.Client{
		Timeout: progressTimeout,
		// The answer must come from the pod: no proxy and no redirect.
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	p.latest.Store(&map[types.UID]v1alpha1.Progress{})
	return p
}

// of returns the pod's last answer, if it ever gave one.
func (p *progressPoller) of(pod *corev1.Pod) *v1alpha1.Progress {
	if progress, found := (*p.latest.Load())[pod.UID]; found {
		return &progress
	}
	return nil
}

// Start polls until ctx ends.
func (p *progressPoller) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, p.poll, p.interval)
	return nil
}

func (p *progressPoller) poll(ctx context.Context) {
	var list corev1.PodList
	if err := p.pods.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list pods to ask for progress")
		return
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return trainerState(&pod).Running == nil || pod.Status.PodIP == ""
	})
	answers := make([]*v1alpha1.Progress, len(pods))
	workqueue.ParallelizeUntil(ctx, progressRequests, len(pods), func(i int) {
		var err error
		if answers[i], err = p.ask(ctx, &pods[i]); err != nil {
			log.FromContext(ctx).V(1).Info("No progress from pod",
				"pod", client.ObjectKeyFromObject(&pods[i]), "error", err)
			answers[i] = p.of(&pods[i])
		}
	})
	latest := map[types.UID]v1alpha1.Progress{}
	for i, answer := range answers {
		if answer != nil {
			latest[pods[i].UID] = *answer
		}
	}
	previous := *p.latest.Swap(&latest)
	for i := range pods {
		if uid := pods[i].UID; latest[uid] != previous[uid] {
			select {
			case p.changed <- event.GenericEvent{Object: &pods[i]}:
			case <-ctx.Done():
			}
		}
	}
}

func (p *progressPoller) ask(ctx context.Context, pod *corev1.Pod) (*v1alpha1.Progress, error) {
	address := net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(p.port))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+v1alpha1.ProgressPath, nil)
	if err != nil {
		return nil, err
	}
	response, err := p.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the pod answered %s", response.Status)
	}
	var progress v1alpha1.Progress
	if err := json.NewDecoder(io.LimitReader(response.Body, maxProgressBytes)).Decode(&progress); err != nil {
		return nil, err
	}
	if progress.Stage == "" || len(progress.Stage) > maxStageBytes {
		return nil, fmt.Errorf("the pod named a stage of %d bytes", len(progress.Stage))
	}
	return &progress, nil
}
