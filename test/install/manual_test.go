package install_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"quantmark.io/quantmark/api/manifest"
	"quantmark.io/quantmark/controllers"
	"quantmark.io/quantmark/test/manual"
)

func TestValuesInTheManualAreValid(t *testing.T) {
	headings := []string{"Defaults for trainer pods", "Namespaced mode", "Monitoring", "Air-gapped install"}
	for _, heading := range headings {
		manifests := helmTemplate(t, manual.Blocks(t, repository+"/docs/operating.md", heading, "yaml")[0])
		_, err := controllers.ParsePodDefaults(
			[]byte(decode[corev1.ConfigMap](t, manifests, "ConfigMap").Data["pod-defaults.yaml"]))
		require.NoError(t, err, heading)
	}
}

func TestJobInTheWalkThroughIsValid(t *testing.T) {
	job := manual.Blocks(t, repository+"/docs/gitops.md", "1. Pin the model", "yaml")[0]
	_, err := manifest.Load(strings.NewReader(job))
	require.NoError(t, err)
}
