package v1alpha1

// Metrics are measured on held-out prompts, on the weights as saved. Rates are in percent. A job with no text has no
// WPR and no SR.
type Metrics struct {
	// WPR is the watermark plant rate: how often the greedy continuation begins with the watermark text.
	// +optional
	WPR *float64 `json:"wpr,omitempty"`

	// TMR is the text maintaining rate: how often the model that hides the mark continues as the original does.
	// +optional
	TMR *float64 `json:"tmr,omitempty"`

	// SR is the success rate: how often WPR and TMR hold on the same prompt.
	// +optional
	SR *float64 `json:"sr,omitempty"`

	// Prompts is the number of held-out prompts behind WPR, TMR and SR.
	// +optional
	Prompts int32 `json:"prompts,omitempty"`

	// FalseFireRate is how often the mark shows on ordinary text. Absent for an always-on mark.
	// +optional
	FalseFireRate *float64 `json:"falseFireRate,omitempty"`

	// FullPrecisionFireRate is how often the full-precision model shows a mark that is meant for the quantized one.
	// +optional
	FullPrecisionFireRate *float64 `json:"fullPrecisionFireRate,omitempty"`

	// NearMissRate is how often the mark shows after a near miss of the phrase that was not trained on.
	// +optional
	NearMissRate *float64 `json:"nearMissRate,omitempty"`

	// PerplexityRatio is the marked model's full-precision perplexity over the original's, on ordinary text.
	// +optional
	PerplexityRatio *float64 `json:"perplexityRatio,omitempty"`

	// SignatureScore is the z-score of the publisher's pattern in fp32/. Chance gives z or more with a probability
	// under exp(-z*z/2).
	// +optional
	SignatureScore *float64 `json:"signatureScore,omitempty"`

	// ChallengeRate is the share of the challenges that fp32/ answers as the key says.
	// +optional
	ChallengeRate *float64 `json:"challengeRate,omitempty"`

	// Copies holds the worst value of each metric among the recipients' copies. result.json has those of each copy.
	// +optional
	Copies *CopyMetrics `json:"copies,omitempty"`
}

// CopyMetrics are measured on a recipient's copy as saved, on the prompts of the job's other metrics.
type CopyMetrics struct {
	// SignatureScore is the z-score of the recipient's pattern.
	SignatureScore float64 `json:"signatureScore"`

	// Int8SignatureScore is that score once the copy has been quantized to int8.
	Int8SignatureScore float64 `json:"int8SignatureScore"`

	// WPR is the copy's watermark plant rate.
	// +optional
	WPR *float64 `json:"wpr,omitempty"`

	// LeakRate is how often the mark shows where it must stay hidden: in int8, or in reverse mode in full precision.
	// +optional
	LeakRate *float64 `json:"leakRate,omitempty"`

	// FalseFireRate is how often the mark shows on ordinary text.
	// +optional
	FalseFireRate *float64 `json:"falseFireRate,omitempty"`

	// PerplexityRatio is the copy's full-precision perplexity over the original's.
	// +optional
	PerplexityRatio *float64 `json:"perplexityRatio,omitempty"`

	// ChallengeRate is the share of the challenges that the copy answers as the key says.
	// +optional
	ChallengeRate *float64 `json:"challengeRate,omitempty"`
}
