package controllers

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quantmark.io/quantmark/api/v1alpha1"
)

const scrapeTimeout = 5 * time.Second

var (
	stateDesc = prometheus.NewDesc("quantmark_watermarkjob_state",
		"Always 1, for each WatermarkJob. The state is Ready, Reconciling, Stalled or Suspended.",
		[]string{"namespace", "name", "state", "reason"}, nil)
	rateDesc = prometheus.NewDesc("quantmark_watermarkjob_rate_percent",
		"A measured WatermarkJob's rates: wpr, tmr, sr and challenges, where it has them.",
		[]string{"namespace", "name", "rate"}, nil)
)

// metrics reads each job's series from the cache at every scrape, so that none outlives its job.
type metrics struct {
	jobs      client.Reader
	attempts  *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

func newMetrics(jobs client.Reader) *metrics {
	return &metrics{
		jobs: jobs,
		attempts: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "quantmark_attempts_total",
			Help: "Attempts that ended, by how they ended.",
		}, []string{"namespace", "reason"}),
		durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "quantmark_attempt_duration_seconds",
			Help:    "Time from the start of an attempt's first trainer to the attempt's end.",
			Buckets: prometheus.ExponentialBuckets(15, 2, 13),
		}, []string{"reason"}),
	}
}

func (m *metrics) attemptEnded(namespace string, attempt v1alpha1.Attempt) {
	m.attempts.WithLabelValues(namespace, attempt.Reason).Inc()
	if attempt.StartTime != nil {
		m.durations.WithLabelValues(attempt.Reason).Observe(attempt.EndTime.Sub(attempt.StartTime.Time).Seconds())
	}
}

// serve registers the metrics until ctx ends. Only the leader calls it, so that a sum over replicas counts a job once.
func (m *metrics) serve(ctx context.Context, registry prometheus.Registerer) error {
	if err := registry.Register(m); err != nil {
		return err
	}
	<-ctx.Done()
	registry.Unregister(m)
	return nil
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- stateDesc
	descriptions <- rateDesc
	m.attempts.Describe(descriptions)
	m.durations.Describe(descriptions)
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(series chan<- prometheus.Metric) {
	m.attempts.Collect(series)
	m.durations.Collect(series)
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	var jobs v1alpha1.WatermarkJobList
	if err := m.jobs.List(ctx, &jobs, client.UnsafeDisableDeepCopy); err != nil {
		series <- prometheus.NewInvalidMetric(stateDesc, err)
		return
	}
	for i := range jobs.Items {
		job := &jobs.Items[i]
		gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
			series <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value,
				append([]string{job.Namespace, job.Name}, labels...)...)
		}
		s := cmp.Or(stateOf(&job.Status), reconciling(v1alpha1.ReasonPending, ""))
		gauge(stateDesc, 1, cmp.Or(s.condition, v1alpha1.ReasonSuspended), s.reason)
		if measured := job.Status.Metrics; measured != nil {
			for name, rate := range map[string]*float64{
				"wpr": measured.WPR, "tmr": measured.TMR, "sr": measured.SR, "challenges": measured.ChallengeRate,
			} {
				if rate != nil {
					gauge(rateDesc, *rate, name)
				}
			}
		}
	}
}
