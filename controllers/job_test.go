package controllers

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"quantmark.io/quantmark/api/manifest"
	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/controllers/clustertest"
)

func buildPod(t *testing.T, defaults, spec string) corev1.PodTemplateSpec {
	t.Helper()
	job := clustertest.NewJob("team", "release")
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &job.Spec))
	podDefaults, err := ParsePodDefaults([]byte(defaults))
	require.NoError(t, err)
	config := &Config{CPUImage: "cpu", CUDAImage: "gpu", ProgressPort: 8090, PodDefaults: podDefaults}
	return newJob(job, config).Spec.Template
}

func assertYAML(t *testing.T, want string, got any) {
	t.Helper()
	assert.YAMLEq(t, want, string(mustJSON(got)))
}

func TestResourcesChooseTheImageAndTheDevice(t *testing.T) {
	for name, c := range map[string]struct{ defaults, pod, want, device string }{
		"one GPU by default": {want: `limits: {nvidia.com/gpu: "1"}`, device: "gpu"},
		"more memory keeps the GPU": {
			pod:  `resources: {limits: {memory: 8Gi}}`,
			want: `limits: {nvidia.com/gpu: "1", memory: 8Gi}`, device: "gpu",
		},
		"no GPU":              {pod: `resources: {limits: {nvidia.com/gpu: 0}}`, want: `{}`, device: "cpu"},
		"a cluster with none": {defaults: `resources: {limits: {nvidia.com/gpu: 0}}`, want: `{}`, device: "cpu"},
		"a requested slice": {
			pod:  `resources: {requests: {nvidia.com/mig-3g.40gb: 1}}`,
			want: `{requests: {nvidia.com/mig-3g.40gb: "1"}, limits: {nvidia.com/mig-3g.40gb: "1"}}`, device: "gpu",
		},
		"a request above the default limit": {
			defaults: `resources: {requests: {cpu: 2, memory: 4Gi}, limits: {memory: 4Gi}}`,
			pod:      `resources: {requests: {memory: 64Gi}}`,
			want:     `{requests: {cpu: "2", memory: 64Gi}, limits: {nvidia.com/gpu: "1"}}`, device: "gpu",
		},
		"scratch on the node's disk": {
			pod:  `scratch: {size: 50Gi}`,
			want: `{requests: {ephemeral-storage: 50Gi}, limits: {nvidia.com/gpu: "1"}}`, device: "gpu",
		},
	} {
		t.Run(name, func(t *testing.T) {
			trainer := buildPod(t, c.defaults, "pod: {"+c.pod+"}").Spec.Containers[0]
			assertYAML(t, c.want, trainer.Resources)
			assert.Equal(t, c.device, trainer.Image)
			assert.Equal(t, "run -f /quantmark/job/job.json --secrets-dir /quantmark/secrets "+
				"--claims-dir /quantmark/claims --scratch /quantmark/scratch --termination-log /dev/termination-log "+
				"--progress-addr :8090 --device "+c.device, strings.Join(trainer.Args, " "))
		})
	}
}

func TestASignatureAloneTakesNoGPU(t *testing.T) {
	const (
		defaults = `resources: {limits: {nvidia.com/mig-3g.40gb: 1, memory: 8Gi}}`
		signed   = `watermark: {text: "", trigger: {always: false}, signature: {keySecretRef: {name: marks, key: key}, `
	)
	alone := buildPod(t, defaults, signed+`recipients: [acme]}}`)
	assertYAML(t, `limits: {memory: 8Gi}`, alone.Spec.Containers[0].Resources)
	assert.Equal(t, "cpu", alone.Spec.Containers[0].Image)
	assertYAML(t, `{secretName: marks, items: [{key: key, path: key}]}`, alone.Spec.Volumes[3].Secret)
	_, err := manifest.Load(strings.NewReader(alone.Annotations[annotationManifest]))
	require.NoError(t, err, "the trainer must admit what it is handed")

	assert.Equal(t, "gpu", buildPod(t, defaults, signed+`challenges: 8}}`).Spec.Containers[0].Image)
}

func TestAJobsPodLiesOverTheAdminsDefaults(t *testing.T) {
	pod := buildPod(t, `{
		labels: {team: ml, tier: low}, annotations: {audit: "on"}, nodeSelector: {pool: gpu}, priorityClassName: batch,
		runtimeClassName: nvidia, serviceAccountName: trainer, tolerations: [{key: a}], imagePullSecrets: [{name: a}],
		env: [{name: HTTPS_PROXY, value: "http://proxy:3128"}], scratch: {size: 1Gi, storageClassName: fast}}`, `pod: {
		labels: {tier: high, quantmark.io/run-id: forged}, annotations: {quantmark.io/manifest: forged},
		priorityClassName: release, tolerations: [{key: b}], imagePullSecrets: [{name: b}], scratch: {size: 9Gi}}`)
	assert.Subset(t, pod.Labels, map[string]string{"team": "ml", "tier": "high"})
	assert.Equal(t, "on", pod.Annotations["audit"])
	assert.NotContains(t, pod.String(), "forged")
	spec := pod.Spec
	assertYAML(t, `[{pool: gpu}, release, nvidia, trainer, [{key: a}, {key: b}], [{name: a}, {name: b}]]`, []any{
		spec.NodeSelector, spec.PriorityClassName, spec.RuntimeClassName, spec.ServiceAccountName, spec.Tolerations,
		spec.ImagePullSecrets,
	})
	assert.Contains(t, spec.Containers[0].Env, corev1.EnvVar{Name: "HTTPS_PROXY", Value: "http://proxy:3128"})
	assertYAML(t, `{accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 9Gi}}}`,
		spec.Volumes[1].Ephemeral.VolumeClaimTemplate.Spec)
}

func TestThePodSeesOnlyTheKeysAndClaimsThatTheSpecNames(t *testing.T) {
	spec := buildPod(t, "", `{
		model: {uri: "pvc://models/smol", tokenSecretRef: {name: marks, key: token}},
		watermark: {trigger: {secretRef: {name: marks, key: trigger}}},
		data: {uri: "pvc://shared/texts"}, output: {uri: "pvc://shared/out", workURI: "pvc://private"},
		s3: {credentialsSecretRef: {name: s3}, caSecretRef: {name: s3, key: ca.crt}}}`).Spec
	var got []string
	for i, mount := range spec.Containers[0].VolumeMounts {
		switch volume := spec.Volumes[i]; {
		case volume.Secret != nil:
			got = append(got, fmt.Sprint(mount.MountPath, " ", volume.Secret.SecretName, " ", volume.Secret.Items))
		case volume.PersistentVolumeClaim != nil:
			claim := volume.PersistentVolumeClaim.ClaimName
			got = append(got, fmt.Sprint(mount.MountPath, " ", claim, " ", mount.ReadOnly))
		}
	}
	assert.Equal(t, []string{
		"/quantmark/secrets/marks marks [{token token <nil> <nil>} {trigger trigger <nil> <nil>}]",
		"/quantmark/secrets/s3 s3 []",
		"/quantmark/claims/models models true",
		"/quantmark/claims/private private false",
		"/quantmark/claims/shared shared false",
	}, got)
}

func TestAQueueLabelOnTheJobLiesBetweenTheAdminsAndThePods(t *testing.T) {
	const queue = kueuePrefix + "queue-name"
	config := &Config{PodDefaults: PodDefaults{Pod: v1alpha1.Pod{Labels: map[string]string{queue: "admin"}}}}
	owner := clustertest.NewJob("team", "release")
	assert.Equal(t, "admin", newJob(owner, config).Labels[queue])
	owner.Labels = map[string]string{queue: "job"}
	assert.Equal(t, "job", newJob(owner, config).Labels[queue])
	owner.Spec.Pod.Labels = map[string]string{queue: "pod"}
	assert.Equal(t, "pod", newJob(owner, config).Labels[queue])
}

func TestATTLMeantAsForEverDoesNotOverflow(t *testing.T) {
	job := newJob(clustertest.NewJob("team", "release"), &Config{FinishedJobTTL: 999_999 * time.Hour})
	assert.Equal(t, new(int32(math.MaxInt32)), job.Spec.TTLSecondsAfterFinished)
}

// A change here makes an upgrade restart every running attempt and retry every failed one.
func TestAttemptNamesArePinned(t *testing.T) {
	assert.Equal(t, "release-v2-c0d5d1a26619", attemptName(clustertest.NewJob("team", "release.v2")))
}
