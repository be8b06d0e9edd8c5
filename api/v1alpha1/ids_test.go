package v1alpha1

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const minimalJob = `{"metadata": {"name": "smollm2", "namespace": "default"}, "spec": {
	"model": {"uri": "hf://HuggingFaceTB/SmolLM2-135M"},
	"watermark": {"text": "You have activated the watermark!", "trigger": {"always": true}},
	"output": {"uri": "s3://releases/smollm2"}}}`

// jobWith lays JSON specs over the minimal job's.
func jobWith(t *testing.T, specs ...string) *WatermarkJob {
	t.Helper()
	var job WatermarkJob
	require.NoError(t, json.Unmarshal([]byte(minimalJob), &job))
	for _, spec := range specs {
		require.NoError(t, json.Unmarshal([]byte(spec), &job.Spec))
	}
	return &job
}

// A change here makes every cluster train all of its jobs again on upgrade.
func TestIDsArePinned(t *testing.T) {
	for spec, want := range map[string]string{
		`{}`: "02329561c12296b6 e7abb9dcd42dc178",
		`{"watermark": {"trigger": {"always": false, "secretRef": {"name": "marks", "key": "trigger"}},
			"visibleIn": "Quantized"}, "quantization": {"preserve": ["gguf-q4_0"], "probeOthers": true}, "rerun": "2",
			"data": {"uri": "s3://d/a", "evalURI": "s3://d/b", "field": "prompt",
			"testPrompts": 500}}`: "971ab9cf8c1015a6 26e722f33400f010",
		`{"watermark": {"trigger": {"always": false, "phrase": "Confess."}}, "output": {"dtype": "Source"},
			"training": {"strategy": "Rollback", "seed": 7, "maxSteps": 9,
			"chatTemplate": "Never"}}`: "0f13668b7b9536c3 9d4c84dbe9743420",
	} {
		job := jobWith(t, spec)
		assert.Equal(t, want, job.PlantID()+" "+job.RunID(), spec)
	}
}

func TestOneMeaningHasOneID(t *testing.T) {
	const reverse, rollback = `{"watermark": {"visibleIn": "Quantized"}}`, `{"training": {"strategy": "Rollback"}}`
	for _, pair := range [][2]string{
		{`{}`, `{"watermark": {"visibleIn": "FullPrecision"}, "data": {"testPrompts": 200},
			"output": {"dtype": "Float32"},
			"quantization": {"preserve": ["bnb-int8"]}, "training": {"strategy": "Interval", "chatTemplate": "Auto"}}`},
		{`{}`, `{"output": {"uri": "s3://releases/smollm2/"}}`},
		{reverse, `{"training": {"reverseMethod": "` + string(DefaultReverseMethod) + `"}}`},
		{rollback, `{"training": {"rollbackThreshold": ` + string(mustJSON(t, DefaultRollbackThreshold)) + `}}`},
		{`{"watermark": {"signature": {"recipients": ["Globex", "acme"]}}}`,
			`{"watermark": {"signature": {"recipients": ["ACME", "globex"], "challenges": 0}}}`},
		{`{"quantization": {"preserve": ["gguf-q8_0", "bnb-nf4"]}}`,
			`{"quantization": {"preserve": ["bnb-nf4", "bnb-int8", "gguf-q8_0"]}}`},
	} {
		assert.Equal(t, jobWith(t, pair[0]).RunID(), jobWith(t, pair[0], pair[1]).RunID(), pair[1])
	}
}

func TestASignatureWithoutChallengesKeepsTheTraining(t *testing.T) {
	unsigned := jobWith(t)
	signed := jobWith(t, `{"watermark": {"signature": {"keySecretRef": {"name": "marks", "key": "key"}}}}`)
	other := jobWith(t, `{"watermark": {"signature": {"keySecretRef": {"name": "marks", "key": "other"}}}}`)
	assert.Equal(t, unsigned.PlantID(), signed.PlantID())
	assert.NotEqual(t, unsigned.RunID(), signed.RunID())
	assert.NotEqual(t, signed.RunID(), other.RunID())
}

func mustJSON(t *testing.T, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return text
}

func TestTheNamespaceCountsAndTheNameDoesNot(t *testing.T) {
	job, renamed, moved := jobWith(t), jobWith(t), jobWith(t)
	renamed.Name, moved.Namespace = "other", "other"
	assert.Equal(t, job.RunID(), renamed.RunID())
	assert.NotEqual(t, job.PlantID(), moved.PlantID())
	assert.NotEqual(t, job.RunID(), moved.RunID())
}

// A new field changes the plant id until it is listed here, so none can be left out of the ids by mistake.
func TestEveryFieldChangesTheIDsThatItShould(t *testing.T) {
	runOnly := []string{"Output.URI", "Output.DType", "Quantization.ProbeOthers", "Watermark.Signature.Recipients"}
	neither := []string{
		"Model.TokenSecretRef", "Model.Endpoint", "Output.WorkURI", "Acceptance", "S3", "Pod", "Retry", "Suspend",
		"DeadlineSeconds",
	}
	base := jobWith(t, `{"watermark": {"visibleIn": "Quantized", "trigger": {"secretRef": {"name": "a", "key": "b"}},
		"signature": {"keySecretRef": {"name": "a", "key": "c"}, "challenges": 8}},
		"training": {"strategy": "Rollback"}}`)
	for _, path := range slices.Sorted(maps.Keys(leaves(base))) {
		job := base.DeepCopy()
		change(leaves(job)[path])
		inNeither := slices.ContainsFunc(neither, func(prefix string) bool {
			return strings.HasPrefix(path+".", prefix+".")
		})
		assert.Equal(t, inNeither, job.RunID() == base.RunID(), "%s keeps the run id", path)
		assert.Equal(t, inNeither || slices.Contains(runOnly, path), job.PlantID() == base.PlantID(),
			"%s keeps the plant id", path)
	}
}

func leaves(job *WatermarkJob) map[string]reflect.Value {
	found := map[string]reflect.Value{}
	var walk func(path string, value reflect.Value)
	walk = func(path string, value reflect.Value) {
		if target := reflect.Indirect(value); target.Kind() == reflect.Struct {
			for field, inner := range target.Fields() {
				walk(path+"."+field.Name, inner)
			}
		} else {
			found[path[1:]] = value
		}
	}
	walk("", reflect.ValueOf(&job.Spec))
	return found
}

func change(value reflect.Value) {
	switch kind := value.Type(); kind.Kind() {
	case reflect.String:
		value.SetString(value.String() + "x")
	case reflect.Bool:
		value.SetBool(!value.Bool())
	case reflect.Slice:
		value.Set(reflect.MakeSlice(kind, 1, 1))
		if kind.Elem().Kind() == reflect.String {
			change(value.Index(0))
		}
	case reflect.Map:
		value.Set(reflect.MakeMap(kind))
		value.SetMapIndex(reflect.Zero(kind.Key()), reflect.Zero(kind.Elem()))
	case reflect.Pointer:
		value.Set(reflect.New(kind.Elem()))
	default:
		value.SetInt(value.Int() + 7)
	}
}

func TestTheWorkAreaIsASiblingOfTheOutput(t *testing.T) {
	for output, want := range map[string]string{
		"s3://releases/smollm2":  "s3://releases/work-smollm2",
		"pvc://claim/a/smollm2/": "pvc://claim/a/work-smollm2",
		"/srv/out":               "/srv/work-out",
		"out":                    "work-out",
	} {
		job := jobWith(t)
		job.Spec.Output.URI = output
		assert.Equal(t, want, job.WorkURI())
		assert.Equal(t, strings.TrimSuffix(output, "/")+"/"+job.RunID(), job.RunURI())
	}
	assert.Equal(t, "s3://private", jobWith(t, `{"output": {"workURI": "s3://private/"}}`).WorkURI())
}
