// Package clustertest starts a real Kubernetes control plane, with the WatermarkJob CRD, for tests and benchmarks.
package clustertest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/config/crd"
)

// Cluster is etcd and an API server on the loopback interface.
type Cluster struct {
	*envtest.Environment
	// Client is an admin, and reads past any cache.
	Client client.WithWatch
	// Kubeconfig is the path of the admin's kubeconfig.
	Kubeconfig string

	dir       string
	processes []*exec.Cmd
}

// Root is the repository's root.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Program is the path of a server or tool that `make test-servers` installs.
func Program(name string) (string, error) {
	path := filepath.Join(cmp.Or(os.Getenv("KUBEBUILDER_ASSETS"), filepath.Join(Root(), ".cache", "bin")), name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%w: run `make test-servers`", err)
	}
	return path, nil
}

// Start returns a running cluster, which the caller must stop.
func Start() (*Cluster, error) {
	apiServer, err := Program("kube-apiserver")
	if err != nil {
		return nil, err
	}
	var definition apiextensionsv1.CustomResourceDefinition
	err = errors.Join(yaml.Unmarshal(crd.WatermarkJobs, &definition), v1alpha1.AddToScheme(scheme.Scheme))
	if err != nil {
		return nil, err
	}
	c := &Cluster{Environment: &envtest.Environment{
		BinaryAssetsDirectory:    filepath.Dir(apiServer),
		CRDs:                     []*apiextensionsv1.CustomResourceDefinition{&definition},
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: time.Minute},
	}}
	// With no default route, the API server cannot pick an address by itself.
	c.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none")
	if err := c.start(); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) start() (err error) {
	if _, err := c.Start(); err != nil {
		return err
	}
	c.Config.QPS = -1
	if c.Client, err = client.NewWithWatch(c.Config, client.Options{}); err != nil {
		return err
	}
	if c.dir, err = os.MkdirTemp("", "clustertest"); err != nil {
		return err
	}
	c.Kubeconfig = filepath.Join(c.dir, "kubeconfig")
	return os.WriteFile(c.Kubeconfig, c.KubeConfig, 0o600)
}

// StartControllers adds the real scheduler and the controllers that act on Jobs, so that only kubelets are missing.
func (c *Cluster) StartControllers() error {
	return errors.Join(
		c.run("kube-controller-manager", "--controllers=job,garbagecollector,namespace,resourcequota"),
		c.run("kube-scheduler"),
	)
}

func (c *Cluster) run(name string, args ...string) error {
	path, err := Program(name)
	if err != nil {
		return err
	}
	process := exec.Command(path, append(args, "--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=500", "--kube-api-burst=500")...)
	if err := process.Start(); err != nil {
		return err
	}
	c.processes = append(c.processes, process)
	return nil
}

// Stop ends every process of the cluster and removes its files.
func (c *Cluster) Stop() error {
	for _, process := range c.processes {
		_ = process.Process.Kill() // It fails only if the process has already ended.
		_ = process.Wait()
	}
	return errors.Join(c.Environment.Stop(), os.RemoveAll(c.dir))
}
