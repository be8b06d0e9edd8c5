package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// The types of a job's conditions, as kstatus reads them. Ready is always there, and shares its reason and message
// with whichever of the other two is present.
const (
	ConditionReady       = "Ready"
	ConditionReconciling = "Reconciling"
	ConditionStalled     = "Stalled"
)

// Reasons that the operator gives, beside those of the trainer.
const (
	ReasonPending                  = "Pending"
	ReasonQueued                   = "Queued"
	ReasonUnschedulable            = "Unschedulable"
	ReasonStarting                 = "Starting"
	ReasonRunning                  = "Running"
	ReasonRetrying                 = "Retrying"
	ReasonSuspended                = "Suspended"
	ReasonQuotaExceeded            = "QuotaExceeded"
	ReasonImagePullFailed          = "ImagePullFailed"
	ReasonSecretMissing            = "SecretMissing"
	ReasonMountFailed              = "MountFailed"
	ReasonPodRefused               = "PodRefused"
	ReasonJobRefused               = "JobRefused"
	ReasonServiceAccountNotAllowed = "ServiceAccountNotAllowed"
	ReasonOOMKilled                = "OOMKilled"
	ReasonDeadlineExceeded         = "DeadlineExceeded"
)

// WatermarkJobStatus describes the run that the spec asks for.
type WatermarkJobStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes, or -1 before the operator saw any.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions are Ready, and Reconciling or Stalled while it is not true.
	// +kubebuilder:validation:MaxItems=8
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// RunID names the run, and its folder under output.uri.
	// +kubebuilder:validation:MaxLength=16
	// +optional
	RunID string `json:"runID,omitempty"`

	// Attempt is the latest attempt at the run.
	// +optional
	Attempt Attempt `json:"attempt,omitzero"`

	// Progress says how far the running trainer has come. It is best effort.
	// +optional
	Progress *Progress `json:"progress,omitempty"`

	// Metrics are there once the run has been measured, whether or not it passed.
	// +optional
	Metrics *Metrics `json:"metrics,omitempty"`

	// Inputs say what the spec's URIs resolved to.
	// +optional
	Inputs *Inputs `json:"inputs,omitempty"`

	// Commitment binds a signed run's key, source, recipients and challenges, and reveals none of them. Publish it
	// with the release.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Commitment string `json:"commitment,omitempty"`

	// Backend is the device that the trainer ran on.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Backend string `json:"backend,omitempty"`

	// Artifacts are there once the run has been published. A gate tightened afterwards clears Ready and leaves them.
	// +optional
	Artifacts *Artifacts `json:"artifacts,omitempty"`

	// ReportURI is the run's report.html. A run that missed its gate has one too.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	ReportURI string `json:"reportURI,omitempty"`

	// ResultURI is the published run's result.json.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	ResultURI string `json:"resultURI,omitempty"`
}

// Attempt is one batch Job's try at a run.
type Attempt struct {
	// JobName is the name of the Job, which may since have been cleaned up.
	// +kubebuilder:validation:MaxLength=63
	JobName string `json:"jobName"`

	// StartTime is when a trainer first ran in this attempt.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// EndTime is when the attempt ended.
	// +optional
	EndTime *metav1.Time `json:"endTime,omitempty"`

	// Reason says how the attempt ended. An attempt that has one is never launched again.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message explains the reason.
	// +kubebuilder:validation:MaxLength=4096
	// +optional
	Message string `json:"message,omitempty"`
}

// Artifacts are the published models.
type Artifacts struct {
	// FP32 is the full-precision model.
	FP32 Artifact `json:"fp32"`

	// Int8 is the model quantized by bitsandbytes.
	Int8 Artifact `json:"int8"`

	// Copies holds a model folder for each recipient, under the name in lower case.
	// +optional
	Copies *Artifact `json:"copies,omitempty"`
}

// Artifact is a model folder that transformers loads as it is.
type Artifact struct {
	// URI is the folder.
	// +kubebuilder:validation:MaxLength=2048
	URI string `json:"uri"`
}
