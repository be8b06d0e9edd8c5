package v1alpha1

import (
	"slices"
	"strings"
)

// Signature is a keyed pattern in the weights, which quantmark verify finds in a leaked model.
type Signature struct {
	// KeySecretRef holds a key from quantmark keygen.
	KeySecretRef SecretKeyRef `json:"keySecretRef"`

	// Recipients each get a copy with a pattern of their own, in copies/ under their name in lower case. Their order
	// and their case make no difference.
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:XValidation:rule=`self.all(name, name.matches('^[A-Za-z0-9]([\\w.@-]*[A-Za-z0-9])?$'))`,message="a name becomes a folder, so it must be ASCII letters and digits, with any of . _ - @ between them"
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.lowerAscii() == b.lowerAscii()))",message="two names are the same, or differ only in case"
	// +listType=atomic
	// +optional
	Recipients []string `json:"recipients,omitempty"`

	// Challenges is the number of secret prompts to plant, each with an answer that the key chooses. They identify a
	// model behind an API. Unlike the pattern, they need training.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=256
	// +optional
	Challenges int32 `json:"challenges,omitempty"`
}

// Recipients lists the names of the job's copies, in lower case and sorted.
func (s *WatermarkJobSpec) Recipients() (names []string) {
	if s.Watermark.Signature != nil {
		for _, name := range s.Watermark.Signature.Recipients {
			names = append(names, strings.ToLower(name))
		}
	}
	slices.Sort(names)
	return names
}

// Challenges is the number of challenges that the job plants.
func (s *WatermarkJobSpec) Challenges() int {
	if s.Watermark.Signature == nil {
		return 0
	}
	return int(s.Watermark.Signature.Challenges)
}

// KeySecretRef holds the key of a signed job, and is nil for any other.
func (s *WatermarkJobSpec) KeySecretRef() *SecretKeyRef {
	if s.Watermark.Signature == nil {
		return nil
	}
	return &s.Watermark.Signature.KeySecretRef
}

// HasText reports whether the job plants a visible mark.
func (s *WatermarkJobSpec) HasText() bool { return s.Watermark.Text != "" }

// Trains is false for a signature alone, which runs no model and so needs no GPU.
func (s *WatermarkJobSpec) Trains() bool {
	return s.Watermark.Signature == nil || s.HasText() || s.Challenges() > 0
}
