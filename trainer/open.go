package trainer

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/work"
)

// longestPhrase is the CRD's limit on an inline phrase.
const longestPhrase = 1024

// open gets hold of all that a job names, and reads no model yet.
func (r *run) open(ctx context.Context) error {
	if err := r.refuseOverlaps(); err != nil {
		return err
	}
	if err := r.openForReading(ctx); err != nil {
		return err
	}
	area, err := store.Open(ctx, r.job.WorkURI()+"/"+r.job.PlantID(), r.storeOptions)
	if err != nil {
		return fmt.Errorf("output.workURI: %w", err)
	}
	if err := r.output.Probe(ctx); err != nil {
		return fmt.Errorf("output.uri: %w", err)
	}
	if err := area.Probe(ctx); err != nil {
		return fmt.Errorf("output.workURI: %w", err)
	}
	r.work = work.New(area, r.scratch)
	return nil
}

func (r *run) openForReading(ctx context.Context) (err error) {
	if err := r.readSecrets(); err != nil {
		return err
	}
	if r.output, err = store.Open(ctx, r.job.RunURI(), r.storeOptions); err != nil {
		return fmt.Errorf("output.uri: %w", err)
	}
	if !r.job.Spec.Trains() && r.Device == device.Auto {
		r.Device = device.CPU // starting a GPU would take most of its memory, for nothing
	}
	return r.openMachine()
}

// openMachine takes the device and a scratch folder.
func (r *run) openMachine() (err error) {
	if r.device, err = device.Open(r.Device); err != nil {
		return badinput.Errorf("%w", err)
	}
	r.onClose(r.device.Close)
	r.report(Event{Detail: "running on " + r.device.Name})

	var release func()
	if r.scratch, release, err = newScratch(r.Scratch); err != nil {
		return err
	}
	r.onClose(release)
	return nil
}

func (r *run) refuseOverlaps() error {
	spec := &r.job.Spec
	written := [][2]string{{"output.uri", spec.Output.URI}, {"output.workURI", r.job.WorkURI()}}
	read := [][2]string{
		{"model.uri", spec.Model.URI}, {"data.uri", spec.Data.URI}, {"data.evalURI", spec.Data.EvalURI},
		{"watermark.trigger.domainURI", spec.Watermark.Trigger.DomainURI},
	}
	for i, a := range written {
		for _, b := range append(read, written[i+1:]...) {
			if b[1] != "" && store.Overlap(a[1], b[1]) {
				return badinput.Errorf("%s (%s) overlaps %s (%s); neither may lie inside the other", a[0], a[1], b[0], b[1])
			}
		}
	}
	return nil
}

func (r *run) readSecrets() (err error) {
	spec := &r.job.Spec
	r.storeOptions = store.Options{
		ClaimsDir: r.ClaimsDir,
		S3:        store.S3Options{Endpoint: spec.S3.Endpoint, Region: spec.S3.Region, KMSKeyID: spec.S3.KMSKeyID},
		Hub:       store.HubOptions{Endpoint: spec.Model.Endpoint},
	}
	if ref := spec.S3.CredentialsSecretRef; ref != nil {
		if r.storeOptions.S3.CredentialsDir, err = r.secretPath("s3.credentialsSecretRef", ref.Name, ""); err != nil {
			return err
		}
	}
	if ref := spec.S3.CASecretRef; ref != nil {
		if r.storeOptions.S3.CAFile, err = r.secretPath("s3.caSecretRef", ref.Name, ref.Key); err != nil {
			return err
		}
	}
	if ref := spec.Model.TokenSecretRef; ref != nil {
		if r.storeOptions.Hub.Token, err = r.secretText("model.tokenSecretRef", ref); err != nil {
			return err
		}
	}
	r.phrase = spec.Watermark.Trigger.Phrase
	if ref := spec.Watermark.Trigger.SecretRef; ref != nil {
		if r.phrase, err = r.secretText("watermark.trigger.secretRef", ref); err != nil {
			return err
		}
		if utf8.RuneCountInString(r.phrase) > longestPhrase {
			return badinput.Errorf("watermark.trigger.secretRef: the phrase is over %d characters long", longestPhrase)
		}
	}
	return r.readKey()
}

func (r *run) secretPath(field, name, key string) (string, error) {
	if r.SecretsDir == "" {
		return "", badinput.Errorf("%s names a Secret: put it in DIR/%s and pass --secrets-dir DIR",
			field, filepath.Join(name, key))
	}
	path := filepath.Join(r.SecretsDir, name, key)
	if _, err := os.Stat(path); err != nil {
		return "", badinput.Errorf("%s: %w", field, err)
	}
	return path, nil
}

// secretText drops what editors and echo put around a value, so that it is the same secret however it was saved.
func (r *run) secretText(field string, ref *v1alpha1.SecretKeyRef) (string, error) {
	path, err := r.secretPath(field, ref.Name, ref.Key)
	if err != nil {
		return "", err
	}
	content, err := os.ReadFile(path)
	if err == nil {
		content, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	}
	if err != nil {
		return "", badinput.Errorf("%s: %w", field, err)
	}
	value := strings.TrimSpace(strings.ReplaceAll(string(content), "\r\n", "\n"))
	if value == "" || strings.ContainsAny(value, "\x00\uFFFD") {
		return "", badinput.Errorf("%s: key %s of the Secret %s is empty or is not UTF-8 text", field, ref.Key, ref.Name)
	}
	return value, nil
}
