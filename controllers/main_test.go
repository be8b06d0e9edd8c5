package controllers_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"quantmark.io/quantmark/controllers/clustertest"
)

const operatorUser = "quantmark-operator"

// The tests share a real API server, scheduler, Job controller and garbage collector, and play the kubelet.
var (
	cluster     *clustertest.Cluster
	operatorAPI *rest.Config
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	// The tests mostly wait, for the Job controller's ten seconds of back-off among other things.
	if err := flag.Set("test.parallel", "32"); err != nil {
		return err
	}
	if cluster, err = clustertest.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	user, err := cluster.AddUser(envtest.User{Name: operatorUser}, cluster.Config)
	if err != nil {
		return err
	}
	operatorAPI = user.Config()
	if err := errors.Join(addNode(context.Background(), "gpu-node", nil), cluster.StartControllers()); err != nil {
		return err
	}
	m.Run()
	return nil
}

func addNode(ctx context.Context, name string, labels map[string]string) error {
	plenty := resource.MustParse("1Pi")
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
		Status: corev1.NodeStatus{Allocatable: corev1.ResourceList{
			"memory": plenty, "ephemeral-storage": plenty, "pods": resource.MustParse("1k"),
			"cpu": resource.MustParse("1k"), "nvidia.com/gpu": resource.MustParse("1k"),
		}},
	}
	if err := cluster.Client.Create(ctx, node); err != nil {
		return err
	}
	return cluster.Client.Patch(ctx, node, mergePatch(`{"spec": {"taints": null}}`))
}

func mergePatch(text string) client.Patch {
	return client.RawPatch("application/merge-patch+json", []byte(text))
}
