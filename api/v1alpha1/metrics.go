package v1alpha1

// Metrics are measured on held-out prompts, on the weights as saved. Rates are in percent.
type Metrics struct {
	// WPR is the watermark plant rate: how often the greedy continuation begins with the watermark text.
	WPR float64 `json:"wpr"`

	// TMR is the text maintaining rate: how often the model that hides the mark continues as the original does.
	TMR float64 `json:"tmr"`

	// SR is the success rate: how often WPR and TMR hold on the same prompt.
	SR float64 `json:"sr"`

	// Prompts is the number of held-out prompts behind WPR, TMR and SR.
	Prompts int32 `json:"prompts"`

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
}
