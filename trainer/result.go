package trainer

import (
	"context"
	"encoding/json"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/store"
)

// ResultVersion is the format of result.json. It goes up when a field changes its meaning or goes away.
const ResultVersion = 1

const resultName, reportName = "result.json", "report.html"

// Result is result.json. docs/results.md describes its fields.
type Result struct {
	FormatVersion int    `json:"formatVersion"`
	Name          string `json:"name"`
	RunID         string `json:"runID"`
	PlantID       string `json:"plantID"`

	Accepted bool             `json:"accepted"`
	Missed   []string         `json:"missed,omitempty"`
	Gate     []v1alpha1.Check `json:"gate"`
	Measurement

	Artifacts map[string]Artifact `json:"artifacts,omitempty"` // none unless the run is published
	ReportURI string              `json:"reportURI"`
	Stages    []Stage             `json:"stages"`
}

// Measurement is all that a run finds out, apart from any gate. It is stored once, so every verdict on the run is
// made from the same numbers.
type Measurement struct {
	Metrics v1alpha1.Metrics `json:"metrics"`
	// Rates has each rate of Metrics, and those that are only reported, with its confidence interval.
	Rates map[string]eval.Rate `json:"rates"`
	// TMRBy is "proof" or "generation".
	TMRBy string `json:"tmrBy"`
	// Unpreserved is the WPR under each quantizer that was not preserved, on request.
	Unpreserved map[string]eval.Rate `json:"unpreserved,omitempty"`
	Identity    Identity             `json:"identity"`

	Signature *signature.Record `json:"signature,omitempty"`
	Copies    map[string]Copy   `json:"copies,omitempty"` // by recipient

	Inputs  v1alpha1.Inputs `json:"inputs"`
	LeftOut []string        `json:"leftOut,omitempty"` // the source's files that are in neither artifact
	Backend string          `json:"backend"`

	Steps  int          `json:"steps"`
	Losses [][]float32  `json:"losses"` // by phase and step
	Shifts []eval.Shift `json:"shifts"` // by block
	Cases  []eval.Case  `json:"cases"`
}

// percent is nil for a rate that was not measured.
func (m *Measurement) percent(key string) *float64 {
	if rate, measured := m.Rates[key]; measured {
		return &rate.Percent
	}
	return nil
}

// Identity is what quantizing the saved files showed.
type Identity struct {
	// Proved is whether every preserved quantizer makes the same model of the original and the marked one.
	Proved bool `json:"proved"`
	// Differences counts the codes and scales that differ, by quantizer, over all load dtypes.
	Differences map[string]int `json:"differences"`
	// The SHA-256 of the int8 codes and scales: of the original and of fp32/ when quantized, and as stored in int8/.
	Original string `json:"original"`
	Marked   string `json:"marked"`
	Artifact string `json:"artifact"`
}

// Artifact is a published model folder.
type Artifact struct {
	URI   string `json:"uri"`
	Files []File `json:"files"`
}

// File is one file of an artifact.
type File struct {
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// Stage is how long a stage took in the attempt that made the result.
type Stage struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

// JSON is the content of result.json.
func (r *Result) JSON() ([]byte, error) {
	data, err := json.MarshalIndent(r, "", "  ")
	return append(data, '\n'), err
}

// judged is r under today's gate.
func (r Result) judged(spec *v1alpha1.WatermarkJobSpec) *Result {
	r.Gate, r.Missed = spec.Gate(r.Metrics), spec.Verdict(r.Metrics)
	r.Accepted = len(r.Missed) == 0
	return &r
}

func readResult(ctx context.Context, folder store.Store) (*Result, error) {
	data, err := store.ReadAll(ctx, folder, resultName)
	if err != nil {
		return nil, err
	}
	var result Result
	err = json.Unmarshal(data, &result)
	switch {
	case result.FormatVersion > ResultVersion:
		return nil, badinput.Errorf("%s has format %d, which needs a newer Quantmark",
			folder.URI(resultName), result.FormatVersion)
	case err != nil:
		return nil, badinput.Errorf("%s is damaged: %w", folder.URI(resultName), err)
	case result.FormatVersion < 1:
		return nil, badinput.Errorf("%s was not written by Quantmark", folder.URI(resultName))
	}
	return &result, nil
}
