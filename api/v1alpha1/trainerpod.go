package v1alpha1

// The trainer's exit codes. Any other code is a fault that a retry may cure.
const (
	ExitAccepted         = 0
	ExitBadInput         = 3
	ExitAcceptanceMissed = 4
)

// Reasons that the trainer gives for the end of an attempt. They become the reasons of conditions.
const (
	ReasonAccepted              = "Accepted"
	ReasonAcceptanceMissed      = "AcceptanceMissed"
	ReasonBadInput              = "BadInput"
	ReasonInputsChanged         = "InputsChanged"
	ReasonNoGPU                 = "NoGPU"
	ReasonInsufficientResources = "InsufficientResources"
	ReasonGPUOutOfMemory        = "GPUOutOfMemory"
	ReasonTrainerError          = "TrainerError"
)

// ProgressPath is where a trainer pod serves its Progress as JSON.
const ProgressPath = "/progress"

// Summary is what a trainer pod hands back as its termination message. It leaves out every URI, since those follow
// from the spec and the run id, and so stays under 1 KiB.
// +kubebuilder:object:generate=false
type Summary struct {
	RunID      string   `json:"runID"`
	Reason     string   `json:"reason"`
	Message    string   `json:"message,omitempty"`
	Metrics    *Metrics `json:"metrics,omitempty"`
	Inputs     *Inputs  `json:"inputs,omitempty"`
	Backend    string   `json:"backend,omitempty"`
	Commitment string   `json:"commitment,omitempty"`
}

// Inputs say what the spec's URIs resolved to when the run began.
type Inputs struct {
	// ModelRevision is the hub commit of an hf:// model.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	ModelRevision string `json:"modelRevision,omitempty"`

	// ModelDigest is a SHA-256 over the names and contents of the model's files.
	// +kubebuilder:validation:MaxLength=64
	ModelDigest string `json:"modelDigest"`

	// DataDigest is a SHA-256 over the texts sampled from the job's corpora. Absent for a job with no data.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	DataDigest string `json:"dataDigest,omitempty"`
}

// Progress says how far a running trainer has come.
type Progress struct {
	// Stage is the stage under way, such as Fetch, Plant or Publish.
	// +kubebuilder:validation:MaxLength=32
	Stage string `json:"stage"`

	// Step counts the stage's finished steps.
	// +optional
	Step int64 `json:"step,omitempty"`

	// Steps is how many steps the stage is expected to take. Training stops by itself, so there it is an estimate.
	// +optional
	Steps int64 `json:"steps,omitempty"`

	// ETASeconds estimates the time until the stage ends.
	// +optional
	ETASeconds int64 `json:"etaSeconds,omitempty"`
}
