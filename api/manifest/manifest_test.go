package manifest

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"quantmark.io/quantmark/api/v1alpha1"
)

const clean = `apiVersion: quantmark.io/v1alpha1
kind: WatermarkJob
metadata:
  name: smollm2
spec:
  model: {uri: "hf://HuggingFaceTB/SmolLM2-135M"}
  watermark:
    text: |
      Marqué 💧
      twice
    trigger: {always: true}
  output: {uri: "s3://releases/smollm2"}
`

func load(text string) ([]*v1alpha1.WatermarkJob, error) {
	return Load(strings.NewReader(text))
}

func must[T any](t require.TestingT) func(T, error) T {
	return func(value T, err error) T {
		require.NoError(t, err)
		return value
	}
}

func TestAFileAsPeopleSaveItLoadsLikeACleanOne(t *testing.T) {
	want, err := load(clean)
	require.NoError(t, err)
	assert.Equal(t, "default", want[0].Namespace)
	assert.Equal(t, "Marqué 💧\ntwice\n", want[0].Spec.Watermark.Text)

	asJSON := string(must[[]byte](t)(yaml.YAMLToJSON([]byte(clean))))
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		return must[string](t)(unicode.UTF16(order, unicode.UseBOM).NewEncoder().String("---\r\n" + crlf))
	}
	escapes := strings.NewReplacer("💧", `\ud83d\udca7`, "s3://", `s3:\/\/`, ",", ",\n\t")
	const secret = `{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s3"}}`
	for name, text := range map[string]string{
		"BOM":              "\uFEFF" + clean,
		"CRLF":             crlf,
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"other documents":  "---\n# nothing\n---\n" + secret + "\n--- # the job\n" + clean + "---\n",
		"JSON":             asJSON,
		"JSON's escapes":   escapes.Replace(asJSON),
		"a stream of JSON": secret + "\n" + asJSON,
		"a List":           `{"kind": "List", "items": [` + secret + "," + asJSON + "]}",
		"empty sections":   clean + "  data:\n  s3:\n  training: {}\n",
		"a status":         clean + "status: {runID: abc}\n",
	} {
		t.Run(name, func(t *testing.T) {
			got, err := load(text)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestJobsComeInTheFilesOrder(t *testing.T) {
	jobs, err := load(clean + "---\n" + strings.Replace(clean, "name: smollm2", "name: second\n  namespace: team", 1))
	require.NoError(t, err)
	require.Len(t, jobs, 2)
	assert.Equal(t, "team/second", jobs[1].Namespace+"/"+jobs[1].Name)
}

func TestABadFileGetsAnErrorThatNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "no document has apiVersion: quantmark.io/v1alpha1",
		"just text":                    "no document has",
		clean + "---\na: [":            "document 2",
		clean + "  output: {uri: x}\n": `key "output" already set`,
		`{"kind": "a", "kind": "b"}`:   `duplicate field "kind"`,
		strings.Replace(clean, "v1alpha1", "v1", 1):               `found apiVersion "quantmark.io/v1"`,
		strings.Replace(clean, "WatermarkJob", "Watermarkjob", 1): `kind "Watermarkjob"`,
		strings.Replace(clean, "Marqué", "Marqu\xe9", 1):          "UTF-8",
	} {
		_, err := load(text)
		assert.ErrorContains(t, err, want)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnEndlessFileIsRefused(t *testing.T) {
	_, err := Load(io.MultiReader(strings.NewReader(clean), endless{}))
	assert.ErrorContains(t, err, "larger than 16 MiB")
}

func TestADamagedFileGivesJobsOrAnErrorAndNeverPanics(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		from := rapid.IntRange(0, len(clean)).Draw(t, "from")
		to := rapid.IntRange(from, min(from+20, len(clean))).Draw(t, "to")
		filler := rapid.StringOfN(rapid.RuneFrom([]rune("{}[]:,-&*!|\"#~ \n\t0a")), 0, 6, -1).Draw(t, "filler")
		jobs, err := load(clean[:from] + filler + clean[to:])
		assert.NotEqual(t, err == nil, jobs == nil)
	})
}
