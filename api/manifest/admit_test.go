package manifest

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/controllers/clustertest"
)

const phrase = `trigger: {always: null, phrase: Confess.}, `

func signed(fields string) string {
	return "signature: {keySecretRef: {name: marks, key: key}, " + fields + "}"
}

// longNames costs the rules the most.
func longNames(count int) string {
	var names []string
	for i := range count {
		names = append(names, fmt.Sprintf("n%062d", i))
	}
	return "[" + strings.Join(names, ", ") + "]"
}

// Each case is a patch to the clean job's spec.
var (
	valid = []string{
		`{}`,
		`{model: {uri: "hf://gpt2@refs/pr/1", endpoint: "https://hub.example/mirror"}}`,
		`{model: {tokenSecretRef: {name: a.b, key: .token}}}`,
		`{model: {uri: "pvc://models"}, data: {uri: "s3://data/my texts/.all.jsonl", evalURI: "pvc://a.b/c/"}}`,
		`{watermark: {trigger: {always: false, phrase: Confess.}}}`,
		`{watermark: {visibleIn: Quantized}, training: {reverseMethod: TwoStage}}`,
		`{training: {strategy: Rollback, rollbackThreshold: 255, seed: 9007199254740993}}`,
		`{acceptance: {minWPR: 0, minTMR: 99.5}}`,
		`{output: {uri: "s3://releases", workURI: "s3://releases-private"}, s3: {endpoint: "", region: ""}, rerun: ""}`,
		`{quantization: {preserve: [bnb-nf4, bnb-fp4, gguf-q8_0, gguf-q4_0]}}`,
		`{pod: {resources: {limits: {nvidia.com/gpu: 0, memory: 4Gi}}, scratch: {size: 1Ti, storageClassName: fast}}}`,
		`{watermark: {` + signed(`recipients: [Acme, bob@example.com, "7"], challenges: 0`) + `}}`,
		`{watermark: {text: null, trigger: null, ` + signed(`challenges: 256`) + `}}`,
		`{watermark: {` + signed(`recipients: `+longNames(128)) + `}}`,
	}
	invalid = map[string]string{
		`{watermark: {trigger: {allways: true}}}`:        `unknown field "spec.watermark.trigger.allways"`,
		`{pod: {image: mine}}`:                           `unknown field "spec.pod.image"`,
		`{model: null}`:                                  "spec.model: Required value",
		`{watermark: {text: " "}}`:                       "spec.watermark.text",
		`{watermark: {trigger: {always: false}}}`:        "set exactly one of",
		`{watermark: {trigger: {phrase: Confess.}}}`:     "set exactly one of",
		`{rerun: 2}`:                                     "spec.rerun in body must be of type string",
		`{deadlineSeconds: 4294967296}`:                  "deadlineSeconds",
		`{acceptance: {minWPR: 101}}`:                    "less than or equal to 100",
		`{quantization: {preserve: [gguf-q4_k_m]}}`:      "search for their scales, so no exact interval exists",
		`{quantization: {preserve: [bnb-fp4, bnb-fp4]}}`: "Duplicate value",
		`{training: {rollbackThreshold: 3}}`:             "needs strategy: Rollback",
		`{training: {reverseMethod: Boundary}}`:          "needs watermark.visibleIn: Quantized",
		`{model: {uri: "https://huggingface.co/gpt2"}}`:  "must be hf://org/name",
		`{model: {endpoint: "https://me:pw@hub"}}`:       "spec.model.endpoint",
		`{data: {uri: "hf://a/b"}}`:                      "must be s3://bucket/path",
		`{data: {uri: "pvc://a/../../secrets/s3"}}`:      "no empty, . or .. segment",
		`{s3: {caSecretRef: {name: a, key: ..}}}`:        "spec.s3.caSecretRef.key",
		`{output: {uri: "s3://releases/"}}`:              "is a root",
		`{output: {uri: "pvc://claim"}}`:                 "is a root",
		`{output: {uri: .}}`:                             "is a root",
		`{output: {uri: /}}`:                             "is a root",
		`{output: {workURI: "s3://releases/smollm2"}}`:   "must lie outside output.uri",
		`{pod: {scratch: {storageClassName: fast}}}`:     "is needed with storageClassName",
		`{pod: {resources: {limits: {memory: 4GB}}}}`:    "spec.pod.resources.limits.memory",

		`{output: {uri: "s3://a/b/", workURI: "s3://a/b/c"}}`:               "must lie outside output.uri",
		`{watermark: {visibleIn: Quantized}, training: {strategy: Direct}}`: "need watermark.visibleIn: FullPrecision",

		`{watermark: {text: null, trigger: null}}`:                     "set text with its trigger, or signature",
		`{watermark: {trigger: null}}`:                                 "text needs a trigger",
		`{watermark: {text: null, ` + signed(``) + `}}`:                "need a text",
		`{watermark: {signature: {recipients: [acme]}}}`:               "keySecretRef: Required value",
		`{watermark: {` + signed(`recipients: [acme, ACME]`) + `}}`:    "differ only in case",
		`{watermark: {` + signed(`recipients: [a/../../b]`) + `}}`:     "a name becomes a folder",
		`{watermark: {` + signed(`recipients: [..]`) + `}}`:            "a name becomes a folder",
		`{watermark: {` + signed(`recipients: [""]`) + `}}`:            "a name becomes a folder",
		`{watermark: {` + signed(`recipients: `+longNames(129)) + `}}`: "at most 128",
		`{watermark: {` + signed(`challenges: 8`) + `}}`:               "cannot go with trigger.always",

		`{watermark: {` + phrase + signed(`challenges: 257`) + `}}`:                             "less than or equal to 256",
		`{watermark: {visibleIn: Quantized, ` + phrase + signed(`challenges: 8`) + `}}`:         "cannot go with",
		`{training: {strategy: Direct}, watermark: {` + phrase + signed(`challenges: 8`) + `}}`: "cannot plant challenges",

		`{training: {strategy: Direct}, watermark: {text: null, trigger: null, ` + signed(``) + `}}`: "need watermark.text",

		// The operator could not decode these, and so could list no job at all.
		`{retry: 4294967296}`:                            "retry",
		`{training: {maxSteps: 4294967296}}`:             "maxSteps",
		`{training: {seed: 9223372036854775808}}`:        "seed",
		`{pod: {scratch: {size: "1e1.5"}}}`:              "not an exponent",
		`{pod: {resources: {requests: {cpu: "1e1.5"}}}}`: "not an exponent",
		`{pod: {resources: {limits: {cpu: "1E1.5"}}}}`:   "not an exponent",
		`{pod: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: ` +
			`[{weight: 4294967296, preference: {}}]}}}`: "weight",
	}
	paths = []string{
		`{model: {uri: ../models/smol}}`,
		`{data: {uri: train.jsonl}}`,
		`{data: {evalURI: /srv/test.jsonl}}`,
		`{watermark: {trigger: {always: null, domainURI: wiki}}}`,
		`{output: {uri: ./out}}`,
		`{output: {workURI: work}}`,
	}
)

func TestTheCLIAdmitsWhatAClusterDoesAndPathsToo(t *testing.T) {
	log.SetLogger(logr.Discard())
	cluster, err := clustertest.Start()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Stop()) })

	toJSON := func(text string) []byte { return must[[]byte](t)(yaml.YAMLToJSON([]byte(text))) }
	patched := func(spec string) []byte {
		patch := toJSON("{metadata: {namespace: default}, spec: " + spec + "}")
		return must[[]byte](t)(jsonpatch.MergePatch(toJSON(clean), patch))
	}
	create := func(spec string) (job v1alpha1.WatermarkJob, err error) {
		var object unstructured.Unstructured
		require.NoError(t, object.UnmarshalJSON(patched(spec)))
		err = cluster.Client.Create(t.Context(), &object, client.DryRunAll, client.FieldValidation("Strict"))
		if err != nil {
			return job, err
		}
		return job, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &job)
	}

	for _, spec := range valid {
		local, err := Load(bytes.NewReader(patched(spec)))
		require.NoError(t, err, spec)
		remote, err := create(spec)
		require.NoError(t, err, spec)
		assert.Equal(t, remote.Spec, local[0].Spec, spec)
	}
	for spec, want := range invalid {
		_, err := Load(bytes.NewReader(patched(spec)))
		assert.ErrorContains(t, err, want, "the CLI on %s", spec)
		_, err = create(spec)
		assert.ErrorContains(t, err, want, "the cluster on %s", spec)
	}
	for _, spec := range paths {
		_, err := Load(bytes.NewReader(patched(spec)))
		assert.NoError(t, err, spec)
		_, err = create(spec)
		assert.ErrorContains(t, err, "a cluster cannot read a path", spec)
	}
}
