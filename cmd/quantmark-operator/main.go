// Command quantmark-operator runs each WatermarkJob of a cluster as a batch Job, and reports on it in status.
package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"quantmark.io/quantmark/controllers"
)

// gcPercent trades CPU, of which the operator needs little, for memory. Its heap is nearly all cache, which Go would
// otherwise leave room to double.
const gcPercent = 25

type settings struct {
	config     controllers.Config
	options    manager.Options
	kubeconfig string
	logLevel   slog.Level
}

func main() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if err := run(os.Args[1:]); err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "quantmark-operator:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	s, err := parseFlags(args)
	if err != nil {
		return err
	}
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: s.logLevel}))
	log.SetLogger(logger)
	klog.SetLogger(logger)

	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = s.kubeconfig
	api, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return err
	}
	api.QPS = -1 // The workers bound our requests, and the API server's own fairness does the rest.

	ctx := signals.SetupSignalHandler()
	operator, err := controllers.NewManager(ctx, api, s.options, s.config)
	if err != nil {
		return err
	}
	return operator.Start(ctx)
}

func parseFlags(args []string) (*settings, error) {
	s := &settings{}
	config, options := &s.config, &s.options
	config.Metrics = metrics.Registry
	options.LeaderElectionID, options.LeaderElectionReleaseOnCancel = "quantmark-operator", true
	flags := pflag.NewFlagSet("quantmark-operator", pflag.ContinueOnError)
	flags.SortFlags = false

	flags.StringVar(&config.CPUImage, "cpu-image", "", "the trainer's image for pods with no GPU (required)")
	flags.StringVar(&config.CUDAImage, "cuda-image", "", "the trainer's image for pods with a GPU (required)")
	flags.StringVar((*string)(&config.ImagePullPolicy), "image-pull-policy", "", "Always, IfNotPresent or Never")
	podDefaults := flags.String("pod-defaults", "", "a YAML file with defaults for every job's spec.pod, "+
		"which may also set env, securityContext and terminationGracePeriodSeconds")
	flags.StringSliceVar(&config.AllowedServiceAccounts, "allowed-service-accounts", nil,
		"accounts that a job may name beside the default one, each as NAME or NAMESPACE/NAME; * is a wildcard")
	flags.Int32Var(&config.BackoffLimit, "backoff-limit", 3, "failed pods that an attempt replaces, disruptions aside")
	flags.DurationVar(&config.FinishedJobTTL, "finished-job-ttl", 24*time.Hour,
		"how long a finished Job and its logs stay")
	flags.IntVar(&config.ProgressPort, "progress-port", 8090, "the port on which trainers serve their progress")
	flags.DurationVar(&config.PollInterval, "poll-interval", 10*time.Second,
		"how often trainers are asked for progress")
	flags.IntVar(&config.Workers, "workers", 8, "WatermarkJobs reconciled at once")

	namespaces := flags.StringSlice("namespaces", nil,
		"the only namespaces to watch, so that Roles suffice (default all)")
	options.Cache.SyncPeriod = flags.Duration("resync-period", 10*time.Hour, "how often every job is reconciled anyway")
	flags.BoolVar(&options.LeaderElection, "leader-elect", false,
		"work only while holding the Lease quantmark-operator")
	flags.StringVar(&options.LeaderElectionNamespace, "leader-election-namespace", "",
		"the namespace of that Lease (default the operator's own)")
	flags.StringVar(&options.Metrics.BindAddress, "metrics-bind-address", ":8080", "serves /metrics; 0 turns it off")
	flags.StringVar(&options.HealthProbeBindAddress, "health-probe-bind-address", ":8081",
		"serves /healthz and /readyz")
	flags.StringVar(&s.kubeconfig, "kubeconfig", "", "for an operator that runs outside the cluster")
	flags.TextVar(&s.logLevel, "log-level", slog.LevelInfo, "debug, info or error")

	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if len(*namespaces) > 0 {
		options.Cache.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range *namespaces {
			options.Cache.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	if *podDefaults != "" {
		text, err := os.ReadFile(*podDefaults)
		if err == nil {
			config.PodDefaults, err = controllers.ParsePodDefaults(text)
		}
		if err != nil {
			return nil, fmt.Errorf("--pod-defaults: %w", err)
		}
	}
	return s, config.Validate()
}
