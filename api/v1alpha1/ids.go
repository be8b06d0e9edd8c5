package v1alpha1

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Defaults that depend on another field, and so cannot stand in the CRD.
const (
	DefaultReverseMethod     = ReverseBoundary
	DefaultRollbackThreshold = 1
)

// Preserved lists the preserved quantizers in sorted order. bnb-int8 is always among them.
func (s *WatermarkJobSpec) Preserved() []string {
	names := append([]string{"bnb-int8"}, s.Quantization.Preserve...)
	slices.Sort(names)
	return slices.Compact(names)
}

// ReverseMethod is the method of a job in reverse mode, and empty for any other.
func (s *WatermarkJobSpec) ReverseMethod() ReverseMethod {
	if s.Watermark.VisibleIn != VisibleInQuantized {
		return ""
	}
	return cmp.Or(s.Training.ReverseMethod, DefaultReverseMethod)
}

// RollbackThreshold is the threshold of a Rollback job, and 0 for any other.
func (s *WatermarkJobSpec) RollbackThreshold() int32 {
	if s.Training.Strategy != StrategyRollback {
		return 0
	}
	return cmp.Or(s.Training.RollbackThreshold, DefaultRollbackThreshold)
}

// PlantID names the training that the job needs. Jobs with one plant id and one work area share its trained state.
func (j *WatermarkJob) PlantID() string {
	s := &j.Spec
	secret := cmp.Or(s.Watermark.Trigger.SecretRef, &SecretKeyRef{})
	var key SecretKeyRef
	if s.Challenges() > 0 {
		key = *s.KeySecretRef() // the key chooses what is trained
	}
	return hashFields(map[string]any{
		"namespace":                        j.Namespace,
		"rerun":                            s.Rerun,
		"model.uri":                        folder(s.Model.URI),
		"watermark.text":                   s.Watermark.Text,
		"watermark.trigger.always":         s.Watermark.Trigger.Always,
		"watermark.trigger.phrase":         s.Watermark.Trigger.Phrase,
		"watermark.trigger.secretRef.name": secret.Name,
		"watermark.trigger.secretRef.key":  secret.Key,
		"watermark.trigger.domainURI":      folder(s.Watermark.Trigger.DomainURI),
		"watermark.visibleIn":              cmp.Or(s.Watermark.VisibleIn, VisibleInFullPrecision),
		"challenges":                       s.Challenges(),
		"challenges.keySecretRef.name":     key.Name,
		"challenges.keySecretRef.key":      key.Key,
		"data.uri":                         folder(s.Data.URI),
		"data.evalURI":                     folder(s.Data.EvalURI),
		"data.field":                       s.Data.Field,
		"data.testPrompts":                 cmp.Or(s.Data.TestPrompts, 200),
		"quantization.preserve":            strings.Join(s.Preserved(), ","),
		"training.strategy":                cmp.Or(s.Training.Strategy, StrategyInterval),
		"training.seed":                    s.Training.Seed,
		"training.rollbackThreshold":       s.RollbackThreshold(),
		"training.maxSteps":                s.Training.MaxSteps,
		"training.reverseMethod":           s.ReverseMethod(),
		"training.chatTemplate":            cmp.Or(s.Training.ChatTemplate, ChatTemplateAuto),
	})
}

// RunID names what the job publishes: its plant, and whatever else changes the output without any training.
func (j *WatermarkJob) RunID() string {
	key := cmp.Or(j.Spec.KeySecretRef(), &SecretKeyRef{})
	return hashFields(map[string]any{
		"plant":                       j.PlantID(),
		"signature.keySecretRef.name": key.Name,
		"signature.keySecretRef.key":  key.Key,
		"signature.recipients":        strings.Join(j.Spec.Recipients(), ","),
		"quantization.probeOthers":    j.Spec.Quantization.ProbeOthers,
		"output.uri":                  folder(j.Spec.Output.URI),
		"output.dtype":                cmp.Or(j.Spec.Output.DType, DTypeFloat32),
	})
}

// hashFields leaves out zero values, so that a field added to the API changes no id for as long as it is unset.
func hashFields(fields map[string]any) string {
	var text []byte
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if value := fields[name]; !reflect.ValueOf(value).IsZero() {
			text = fmt.Appendf(text, "%s=%x\n", name, fmt.Sprint(value))
		}
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
