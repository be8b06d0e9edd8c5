package controllers

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"quantmark.io/quantmark/api/v1alpha1"
)

const (
	// labelOwnerUID ties a Job and its pods to their WatermarkJob, and is what the cache selects them by.
	labelOwnerUID = "quantmark.io/watermarkjob-uid"
	// keyOwner is the WatermarkJob's name: whole as an annotation, and cut to fit as a label for people to select by.
	keyOwner           = "quantmark.io/watermarkjob"
	labelRunID         = "quantmark.io/run-id"
	annotationManifest = "quantmark.io/manifest"
	annotationConfig   = "quantmark.io/operator-config"
	kueuePrefix        = "kueue.x-k8s.io/"

	trainerContainer = "trainer"
	progressPortName = "progress"

	hashLength = 12
	// maxJobName leaves room for a pod's suffix in the 63 characters that its name is cut to.
	maxJobName = 57
)

// attemptName is the name of the Job that the spec asks for. It changes with the run and with whatever else may
// cure a failure. The gate is among those, or a pod would publish under one that has since been tightened.
func attemptName(owner *v1alpha1.WatermarkJob) string {
	s := &owner.Spec
	return nameStem(owner.Name) + "-" + shortHash(owner.UID, owner.RunID(), owner.WorkURI(), s.Model.TokenSecretRef,
		s.Model.Endpoint, s.Acceptance, s.S3, s.Pod, s.Retry, s.DeadlineSeconds, kueueLabels(owner))
}

func nameStem(name string) string {
	stem := name[:min(len(name), maxJobName-1-hashLength)]
	return strings.TrimRight(strings.ReplaceAll(stem, ".", "-"), "-")
}

func kueueLabels(owner *v1alpha1.WatermarkJob) map[string]string {
	labels := map[string]string{}
	for key, value := range owner.Labels {
		if strings.HasPrefix(key, kueuePrefix) {
			labels[key] = value
		}
	}
	return labels
}

func shortHash(values ...any) string {
	sum := sha256.Sum256(mustJSON(values))
	return hex.EncodeToString(sum[:hashLength/2])
}

// mustJSON is for API types, which came from JSON and so go back to it.
func mustJSON(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}
