package trainer

import (
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/store"
)

// longestPhrase is the CRD's limit on an inline phrase.
const longestPhrase = 1024

// readSecrets sets all that may come from a Secret: the stores' options, the phrase and the key.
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

func (r *run) readKey() error {
	const field = "watermark.signature.keySecretRef"
	ref := r.job.Spec.KeySecretRef()
	if ref == nil {
		return nil
	}
	path, err := r.secretPath(field, ref.Name, ref.Key)
	if err != nil {
		return err
	}
	var key signature.Key
	content, err := os.ReadFile(path)
	if err == nil {
		key, err = signature.ParseKey(content)
	}
	if err != nil {
		return badinput.Errorf("%s: %w", field, err)
	}
	r.key, r.challenges = &key, key.Challenges(r.job.Spec.Challenges())
	return nil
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
