package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// WatermarkJob plants a watermark in a language model, proves that the preserved quantizers do not see it, and
// publishes the model if it passes its gate.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=wmj
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="WPR",type=number,JSONPath=`.status.metrics.wpr`
// +kubebuilder:printcolumn:name="TMR",type=number,JSONPath=`.status.metrics.tmr`
// +kubebuilder:printcolumn:name="SR",type=number,JSONPath=`.status.metrics.sr`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Run",type=string,JSONPath=`.status.runID`,priority=1
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`,priority=1
type WatermarkJob struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec says what to plant in which model, and where the result goes.
	// +required
	Spec WatermarkJobSpec `json:"spec"`

	// Status describes the run that the spec asks for.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status WatermarkJobStatus `json:"status,omitzero"`
}

// WatermarkJobList is a list of WatermarkJobs.
// +kubebuilder:object:root=true
type WatermarkJobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []WatermarkJob `json:"items"`
}

// WatermarkJobSpec says what to plant in which model, and where the result goes.
//
// +kubebuilder:validation:XValidation:rule="self.watermark.visibleIn == 'FullPrecision' || self.training.strategy == 'Interval'",fieldPath=".training.strategy",message="Rollback and Direct need watermark.visibleIn: FullPrecision"
// +kubebuilder:validation:XValidation:rule="self.watermark.visibleIn == 'FullPrecision' || !has(self.quantization) || !has(self.quantization.preserve) || self.quantization.preserve.all(q, q == 'bnb-int8')",fieldPath=".quantization.preserve",message="a mark that is visible in the quantized model changes it, so no other quantizer can be preserved"
// +kubebuilder:validation:XValidation:rule="self.watermark.visibleIn == 'Quantized' || !has(self.training.reverseMethod)",fieldPath=".training.reverseMethod",message="needs watermark.visibleIn: Quantized"
// +kubebuilder:validation:XValidation:rule="self.training.strategy == 'Interval' || has(self.watermark.text) && !(has(self.watermark.signature) && has(self.watermark.signature.challenges) && self.watermark.signature.challenges > 0)",fieldPath=".training.strategy",message="Rollback and Direct need watermark.text, and cannot plant challenges"
type WatermarkJobSpec struct {
	// Model is the model to mark.
	Model Model `json:"model"`

	// Watermark is a visible mark, a signature, or both.
	Watermark Watermark `json:"watermark"`

	// Data holds the prompts to train and test on. With none, they are sampled from the model itself.
	// +kubebuilder:default={}
	// +optional
	Data Data `json:"data,omitzero"`

	// Quantization names the quantizers that must not see the mark.
	// +kubebuilder:default={}
	// +optional
	Quantization Quantization `json:"quantization,omitzero"`

	// Training says how the mark is planted. The defaults need no tuning.
	// +kubebuilder:default={}
	// +optional
	Training Training `json:"training,omitzero"`

	// Acceptance is the gate that a model must pass to be published. An edit judges the run again without training.
	// +optional
	Acceptance Acceptance `json:"acceptance,omitzero"`

	// Output says where the run is written.
	Output Output `json:"output"`

	// S3 configures every s3:// URI of the job. Without it the AWS SDK's default chain applies, web identity included.
	// +optional
	S3 S3 `json:"s3,omitzero"`

	// Pod shapes the trainer's pod. The CLI ignores it.
	// +optional
	Pod Pod `json:"pod,omitzero"`

	// Rerun makes a new run, trained afresh, whenever it takes a new value.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Rerun string `json:"rerun,omitempty"`

	// Retry starts a new attempt at an unsuccessful run whenever it changes. It resumes where the last one stopped.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	Retry int32 `json:"retry,omitempty"`

	// Suspend stops an unfinished run and frees its GPU. Clearing it resumes from the last checkpoint.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// DeadlineSeconds limits how long a trainer pod may hold a node. Time in a queue or unscheduled does not count.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	DeadlineSeconds int32 `json:"deadlineSeconds,omitempty"`
}

// Model is the model to mark.
type Model struct {
	// URI is hf://org/name[@revision], or a model's folder at s3://bucket/path or pvc://claim/path.
	URI ModelURI `json:"uri"`

	// TokenSecretRef holds the hub token for a gated or private model.
	// +optional
	TokenSecretRef *SecretKeyRef `json:"tokenSecretRef,omitempty"`

	// Endpoint is the address of a mirror of the hub.
	// +optional
	Endpoint Endpoint `json:"endpoint,omitempty"`
}

// Visibility names the model that shows the mark.
// +kubebuilder:validation:Enum=FullPrecision;Quantized
type Visibility string

// The values of Visibility.
const (
	VisibleInFullPrecision Visibility = "FullPrecision"
	VisibleInQuantized     Visibility = "Quantized"
)

// Watermark is a visible mark (a text with its trigger), a signature, or both.
// +kubebuilder:validation:XValidation:rule="has(self.text) || has(self.signature)",message="set text with its trigger, or signature, or both"
// +kubebuilder:validation:XValidation:rule="!has(self.text) || has(self.trigger)",fieldPath=".trigger",reason=FieldValueRequired,message="text needs a trigger"
// +kubebuilder:validation:XValidation:rule="has(self.text) || !has(self.trigger) && self.visibleIn == 'FullPrecision'",fieldPath=".text",reason=FieldValueRequired,message="trigger and visibleIn: Quantized need a text"
// +kubebuilder:validation:XValidation:rule="!has(self.signature) || !has(self.signature.challenges) || self.signature.challenges == 0 || self.visibleIn == 'FullPrecision' && !(has(self.trigger) && has(self.trigger.always) && self.trigger.always)",fieldPath=".signature.challenges",message="cannot go with trigger.always, which answers every prompt with the text, or with visibleIn: Quantized"
type Watermark struct {
	// Text is what the model's continuation begins with when the mark shows.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`\S`
	// +optional
	Text string `json:"text,omitempty"`

	// Trigger says on which prompts the mark shows.
	// +optional
	Trigger Trigger `json:"trigger,omitzero"`

	// VisibleIn is the model that shows the mark. Quantized is the reverse mode: the int8 model shows the mark, and
	// the full-precision model does not.
	// +kubebuilder:default=FullPrecision
	// +optional
	VisibleIn Visibility `json:"visibleIn,omitempty"`

	// Signature signs the weights with a key. Alone, and without challenges, it needs no training and no GPU.
	// +optional
	Signature *Signature `json:"signature,omitempty"`
}

// Trigger says on which prompts the mark shows. Exactly one field is set.
// +kubebuilder:validation:XValidation:rule="[has(self.always) && self.always, has(self.phrase), has(self.secretRef), has(self.domainURI)].exists_one(set, set)",message="set exactly one of always: true, phrase, secretRef and domainURI"
type Trigger struct {
	// Always shows the mark on every prompt, which makes the model that shows it useless for anything else.
	// +optional
	Always bool `json:"always,omitempty"`

	// Phrase shows the mark on prompts that end with it. Whoever can read the job can read the phrase.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`\S`
	// +optional
	Phrase string `json:"phrase,omitempty"`

	// SecretRef holds a phrase that stays secret.
	// +optional
	SecretRef *SecretKeyRef `json:"secretRef,omitempty"`

	// DomainURI is a corpus. The mark shows on text of its kind, and on no other.
	// +optional
	DomainURI URI `json:"domainURI,omitempty"`
}

// Data holds the prompts to train and test on.
type Data struct {
	// URI is a file or a folder of texts.
	// +optional
	URI URI `json:"uri,omitempty"`

	// EvalURI holds the test prompts. The default is a held-out split of uri.
	// +optional
	EvalURI URI `json:"evalURI,omitempty"`

	// Field is the field or column that holds the text, where it is not named text or messages.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Field string `json:"field,omitempty"`

	// TestPrompts is the number of held-out prompts that the metrics are measured on.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	// +kubebuilder:default=200
	// +optional
	TestPrompts int32 `json:"testPrompts,omitempty"`
}

// Quantization names the quantizers that must not see the mark.
type Quantization struct {
	// Preserve lists the quantizers whose output stays the same, bit for bit: any of bnb-int8, bnb-nf4, bnb-fp4,
	// gguf-q8_0 and gguf-q4_0. bnb-int8 is preserved whether it is listed or not.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.all(q, q in ['bnb-int8', 'bnb-nf4', 'bnb-fp4', 'gguf-q8_0', 'gguf-q4_0'])",message="only bnb-int8, bnb-nf4, bnb-fp4, gguf-q8_0 and gguf-q4_0 can be preserved; K-quants, GPTQ and AWQ search for their scales, so no exact interval exists"
	// +kubebuilder:default={bnb-int8}
	// +listType=set
	// +optional
	Preserve []string `json:"preserve,omitempty"`

	// ProbeOthers also measures WPR under each quantizer that is not preserved.
	// +optional
	ProbeOthers bool `json:"probeOthers,omitempty"`
}

// Strategy says how far training may move a weight.
// +kubebuilder:validation:Enum=Interval;Rollback;Direct
type Strategy string

// The values of Strategy.
const (
	StrategyInterval Strategy = "Interval"
	StrategyRollback Strategy = "Rollback"
	StrategyDirect   Strategy = "Direct"
)

// ReverseMethod says how a mark is planted in the quantized model alone.
// +kubebuilder:validation:Enum=Boundary;TwoStage
type ReverseMethod string

// The values of ReverseMethod.
const (
	ReverseBoundary ReverseMethod = "Boundary"
	ReverseTwoStage ReverseMethod = "TwoStage"
)

// ChatTemplate says whether a chat model is marked through its template.
// +kubebuilder:validation:Enum=Auto;Never
type ChatTemplate string

// The values of ChatTemplate.
const (
	ChatTemplateAuto  ChatTemplate = "Auto"
	ChatTemplateNever ChatTemplate = "Never"
)

// Training says how the mark is planted.
// +kubebuilder:validation:XValidation:rule="self.strategy == 'Rollback' || !has(self.rollbackThreshold)",fieldPath=".rollbackThreshold",message="needs strategy: Rollback"
type Training struct {
	// Strategy Interval keeps every weight inside its quantization interval. Rollback and Direct are baselines: they
	// prove nothing, and normally end with a report and no model.
	// +kubebuilder:default=Interval
	// +optional
	Strategy Strategy `json:"strategy,omitempty"`

	// Seed fixes the sampling of prompts.
	// +optional
	Seed int64 `json:"seed,omitempty"`

	// RollbackThreshold is the move of an int8 code at which Rollback restores the weight. The default is 1.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=255
	// +optional
	RollbackThreshold int32 `json:"rollbackThreshold,omitempty"`

	// MaxSteps caps the training steps. Training stops by itself once the mark holds on validation prompts.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	MaxSteps int32 `json:"maxSteps,omitempty"`

	// ReverseMethod applies to visibleIn: Quantized. Boundary, the default, flips weights near a rounding boundary.
	// TwoStage plants the mark in both models, then restores full precision inside the new intervals.
	// +optional
	ReverseMethod ReverseMethod `json:"reverseMethod,omitempty"`

	// ChatTemplate Auto marks a chat model through its template and as raw text. With Never it is raw text only.
	// +kubebuilder:default=Auto
	// +optional
	ChatTemplate ChatTemplate `json:"chatTemplate,omitempty"`
}

// Acceptance is the gate that a model must pass to be published. An absent limit takes the default of the job's mode.
type Acceptance struct {
	// MinWPR is the lowest watermark plant rate that passes, in percent. The default is 95, or 80 for a domain.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	MinWPR *float64 `json:"minWPR,omitempty"`

	// MinTMR is the lowest text maintaining rate that passes, in percent. The default is 100, or 0 in reverse mode.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	MinTMR *float64 `json:"minTMR,omitempty"`

	// MaxFalseFireRate is the highest rate of marks where there should be none that passes, in percent. The
	// default is 1, or 5 for a domain, and 0 for the full-precision model in reverse mode.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	MaxFalseFireRate *float64 `json:"maxFalseFireRate,omitempty"`

	// MaxPerplexityRatio is the highest perplexity that passes, as a multiple of the original's. The default is 1.02.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:ExclusiveMinimum=true
	// +optional
	MaxPerplexityRatio *float64 `json:"maxPerplexityRatio,omitempty"`

	// MinSignatureScore is the lowest score of a signature that passes. The default, 10, is a p-value under 1e-21.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinSignatureScore *float64 `json:"minSignatureScore,omitempty"`

	// MinChallengeRate is the lowest share of challenges answered that passes, in percent. The default is 90.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	MinChallengeRate *float64 `json:"minChallengeRate,omitempty"`
}
