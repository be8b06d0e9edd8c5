package controllers

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quantmark.io/quantmark/api/v1alpha1"
)

const (
	manifestDir  = "/quantmark/job"
	manifestFile = "job.json"
	secretsDir   = "/quantmark/secrets"
	claimsDir    = "/quantmark/claims"
	scratchDir   = "/quantmark/scratch"
	tempDir      = "/tmp"
)

type podVolumes struct {
	volumes []corev1.Volume
	mounts  []corev1.VolumeMount
}

func (v *podVolumes) add(name, path string, readOnly bool, source corev1.VolumeSource) {
	v.volumes = append(v.volumes, corev1.Volume{Name: name, VolumeSource: source})
	v.mounts = append(v.mounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: readOnly})
}

// trainerVolumes gives the trainer its manifest, room to work, and the Secrets and claims that the spec names.
func trainerVolumes(spec *v1alpha1.WatermarkJobSpec, scratch v1alpha1.Scratch) podVolumes {
	var v podVolumes
	v.add("job", manifestDir, true, corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{
		Items: []corev1.DownwardAPIVolumeFile{{
			Path:     manifestFile,
			FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + annotationManifest + "']"},
		}},
	}})
	v.add("scratch", scratchDir, false, scratchVolume(scratch))
	v.add("tmp", tempDir, false, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})

	secrets := secretKeys(spec)
	for i, name := range slices.Sorted(maps.Keys(secrets)) {
		v.add(fmt.Sprintf("secret-%d", i), secretsDir+"/"+name, true, corev1.VolumeSource{
			Secret: &corev1.SecretVolumeSource{SecretName: name, Items: secrets[name]},
		})
	}
	claims := claimsWritten(spec)
	for i, name := range slices.Sorted(maps.Keys(claims)) {
		readOnly := !claims[name]
		v.add(fmt.Sprintf("claim-%d", i), claimsDir+"/"+name, readOnly, corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name, ReadOnly: readOnly},
		})
	}
	return v
}

func scratchVolume(scratch v1alpha1.Scratch) corev1.VolumeSource {
	if scratch.StorageClassName == "" {
		return corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{SizeLimit: scratch.Size}}
	}
	return corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
		VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: &scratch.StorageClassName,
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: *scratch.Size},
			},
		}},
	}}
}

// secretKeys maps each Secret to the keys that the trainer may see, or to nil for all of them.
func secretKeys(spec *v1alpha1.WatermarkJobSpec) map[string][]corev1.KeyToPath {
	secrets := map[string][]corev1.KeyToPath{}
	for _, ref := range []*v1alpha1.SecretKeyRef{
		spec.Model.TokenSecretRef, spec.Watermark.Trigger.SecretRef, spec.KeySecretRef(), spec.S3.CASecretRef,
	} {
		if ref == nil {
			continue
		}
		if item := (corev1.KeyToPath{Key: ref.Key, Path: ref.Key}); !slices.Contains(secrets[ref.Name], item) {
			secrets[ref.Name] = append(secrets[ref.Name], item)
		}
	}
	if ref := spec.S3.CredentialsSecretRef; ref != nil {
		secrets[ref.Name] = nil // The session token is optional, and a listed key is not.
	}
	return secrets
}

// claimsWritten maps each claim that a URI names to whether the trainer writes to it.
func claimsWritten(spec *v1alpha1.WatermarkJobSpec) map[string]bool {
	claims := map[string]bool{}
	note := func(written bool, uris ...string) {
		for _, uri := range uris {
			if location, isClaim := strings.CutPrefix(uri, "pvc://"); isClaim {
				name, _, _ := strings.Cut(location, "/")
				claims[name] = written
			}
		}
	}
	note(false, spec.Model.URI, spec.Data.URI, spec.Data.EvalURI, spec.Watermark.Trigger.DomainURI)
	note(true, spec.Output.URI, spec.Output.WorkURI)
	return claims
}
