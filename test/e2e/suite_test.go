//go:build e2e

// Package e2e_test runs Quantmark as it is installed, on real pods. `make e2e` prepares the cluster and the flags.
package e2e_test

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/suite"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"quantmark.io/quantmark/controllers"
)

var (
	// There is no default, so that the tests never find their way into someone's everyday cluster.
	kubeconfig    = flag.String("cluster", "", "the kubeconfig of a cluster that the tests may disturb")
	operatorImage = flag.String("operator-image", "", "the operator's image")
	trainerImage  = flag.String("trainer-image", "", "the CPU trainer's image")
	busyboxImage  = flag.String("busybox-image", "", "an image with busybox")
	s3Image       = flag.String("s3-image", "", "an image with SeaweedFS's weed")
	realModel     = flag.String("real-model", "", "a folder with SmolLM2-135M")
	tinyModel     = flag.String("tiny-model", "", "a folder with a generated model")
	binDir        = flag.String("bin", "", "the folder that holds quantmark")
)

const (
	repository = "../.."
	// system holds the operator, and fixtures what the tests need beside it.
	system   = "quantmark-e2e-system"
	fixtures = "quantmark-e2e-fixtures"

	// patience only ends a test that would otherwise hang.
	patience = 10 * time.Minute
	timeout  = "--timeout=10m"
	tick     = 250 * time.Millisecond
)

// Cluster has the chart and an S3 server installed. Its tests run one by one, since some stop or change the operator.
type Cluster struct {
	suite.Suite
	client client.Client
	// home holds a copy of the kubeconfig, whose namespace follows the running test.
	home string
	// s3Address is where pods reach the S3 server. The sandboxed cluster has no DNS.
	s3Address string
	// namespace is the running test's own.
	namespace string
}

func TestCluster(t *testing.T) {
	suite.Run(t, &Cluster{})
}

func (c *Cluster) SetupSuite() {
	c.Require().NotEmpty(*kubeconfig, "run these tests with `make e2e`")
	log.SetLogger(logr.Discard())
	c.home = c.T().TempDir()
	flat := c.kubectl("config", "view", "--flatten", "--kubeconfig", *kubeconfig)
	c.Require().NoError(os.WriteFile(c.home+"/kubeconfig", []byte(flat), 0o600))
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(flat))
	c.Require().NoError(err)
	config.QPS = -1
	scheme, err := controllers.NewScheme()
	c.Require().NoError(err)
	c.client, err = client.New(config, client.Options{Scheme: scheme})
	c.Require().NoError(err)

	c.Require().Empty(c.kubectl("get", "crd", "watermarkjobs.quantmark.io", "--ignore-not-found"),
		"this cluster already has Quantmark's CRD, which the tests would delete: use another, or delete it first")
	c.createNamespace(fixtures, "privileged")
	c.startS3()
	c.upload(*tinyModel, "s3://models/tiny")

	c.createNamespace(system, "restricted")
	c.T().Cleanup(func() {
		c.run(c.command("helm", "uninstall", "quantmark", "-n", system, "--ignore-not-found"))
		c.kubectl("delete", "crd", "watermarkjobs.quantmark.io", "--ignore-not-found")
	})
	c.installChart()
}

// installChart installs or upgrades the release, and returns once no older operator is left.
func (c *Cluster) installChart(flags ...string) {
	c.run(c.command("helm", append([]string{
		"upgrade", "--install", "quantmark", repository + "/charts/quantmark", "-n", system, "--wait", timeout,
		"--values=testdata/values.yaml", "--set=images.operator=" + *operatorImage,
		// Without a GPU the CUDA image would only be slower to build.
		"--set=images.trainerCPU=" + *trainerImage, "--set=images.trainerCUDA=" + *trainerImage,
	}, flags...)...))
	replicas := c.kubectl("get", "-n", system, "deployment/quantmark-operator", "-o", "jsonpath={.spec.replicas}")
	c.until("older operators to stop", func() bool { return strconv.Itoa(len(c.pods(system))) == replicas })
}

// SetupTest gives each test a namespace under the restricted Pod Security level, with the trainer's S3 credentials.
func (c *Cluster) SetupTest() {
	c.namespace = "quantmark-e2e-" + rand.String(6)
	c.createNamespace(c.namespace, "restricted")
	c.createS3Secret("s3")
}

// TearDownTest shows what a failed test leaves behind, before it is deleted.
func (c *Cluster) TearDownTest() {
	if !c.T().Failed() {
		return
	}
	for _, args := range [][]string{
		{"get", "watermarkjobs", "-o", "yaml"},
		{"get", "events", "--sort-by=.metadata.creationTimestamp"},
		{"logs", "-l", "app.kubernetes.io/name=quantmark-trainer", "--prefix", "--tail=40"},
		{"logs", "-n", system, "deployment/quantmark-operator", "--tail=20"},
	} {
		printed, _ := c.command("kubectl", args...).CombinedOutput() // an error is worth showing too
		c.T().Logf("kubectl %s\n%s", strings.Join(args, " "), printed)
	}
}

func (c *Cluster) createNamespace(name, podSecurity string) {
	c.kubectl("create", "namespace", name)
	c.T().Cleanup(func() { c.kubectl("delete", "namespace", name, timeout) })
	c.kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce="+podSecurity)
	c.kubectl("wait", "-n", name, "serviceaccount/default", "--for=create", timeout)
	c.kubectl("config", "set-context", "--current", "--namespace", name)
}

// command prepares a program that sees the test's cluster, and none of the caller's credentials.
func (c *Cluster) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Env = []string{
		"PATH=" + *binDir + ":" + os.Getenv("PATH"), "HOME=" + c.home, "KUBECONFIG=" + c.home + "/kubeconfig",
		"AWS_EC2_METADATA_DISABLED=true",
	}
	return cmd
}

// run returns the output of a command that must succeed.
func (c *Cluster) run(cmd *exec.Cmd) string {
	c.T().Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	c.Require().NoError(err, "%s\n%s", cmd, &stderr)
	return string(stdout)
}

// kubectl works in the test's namespace unless it is told otherwise.
func (c *Cluster) kubectl(args ...string) string {
	c.T().Helper()
	return c.run(c.command("kubectl", args...))
}

// apply applies a file under testdata, with each $NAME of the pairs replaced.
func (c *Cluster) apply(file string, pairs ...string) {
	c.T().Helper()
	text, err := os.ReadFile("testdata/" + file)
	c.Require().NoError(err)
	pairs = append(pairs, "$NAMESPACE", c.namespace, "$BUSYBOX_IMAGE", *busyboxImage)
	objects := strings.NewReplacer(pairs...).Replace(string(text))
	kubectl := func(args ...string) {
		cmd := c.command("kubectl", append(args, "-f", "-")...)
		cmd.Stdin = strings.NewReader(objects)
		c.run(cmd)
	}
	kubectl("apply")
	// Deleting the namespace would leave those that belong to the whole cluster.
	c.T().Cleanup(func() { kubectl("delete", "--wait=false", "--ignore-not-found") })
}

// until polls on the test's own goroutine, so that the condition may fail the test.
func (c *Cluster) until(what string, holds func() bool) {
	c.T().Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(tick) {
		c.Require().True(time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}
