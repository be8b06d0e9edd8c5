package trainer

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/suspect"
	"quantmark.io/quantmark/trainer/verify"
	"quantmark.io/quantmark/trainer/weights"
)

// Inquiry is a suspect, and what to look for in it.
type Inquiry struct {
	Suspect string // weights, at a path or URI, or the URL of an API
	Key     signature.Key
	// Result is the path or URI of a run's result.json, which supplies the recipients, the original and the challenges.
	Result string

	Files      string // a pattern that picks among the suspect's files
	Recipients []string
	Original   string
	NoOriginal bool // do without the source that Result names

	Model, APIKey string
	Challenges    int
}

// Verify tests a suspect for a key's signature. A miss is a Finding, and no error.
func Verify(ctx context.Context, q Inquiry, options Options) (finding *verify.Finding, err error) {
	r := &run{Options: options, stage: "Fetch"}
	defer r.close()
	var record *signature.Record
	if q.Result != "" {
		if record, err = r.readRecord(ctx, q.Result, q.Key); err != nil {
			return nil, fmt.Errorf("--result: %w", err)
		}
		q.Recipients, q.Challenges = slices.Concat(record.Recipients, q.Recipients), record.Challenges
	}
	if verify.IsEndpoint(q.Suspect) {
		return verifyEndpoint(ctx, q)
	}

	if err := r.openScratch(); err != nil {
		return nil, err
	}
	var original *suspect.Model
	switch {
	case record != nil && !q.NoOriginal:
		original, err = r.openCommittedSource(ctx, record.Source, q.Original)
	case q.Original != "":
		original, err = r.openSuspect(ctx, q.Original, "", "original")
	}
	if err == nil && original != nil && original.Size() == 0 {
		err = badinput.Errorf("it has no linear layers of a decoder; give the model that was signed")
	}
	if err != nil {
		return nil, fmt.Errorf("the original: %w", err)
	}
	model, err := r.openSuspect(ctx, q.Suspect, q.Files, "suspect")
	if err != nil {
		return nil, fmt.Errorf("the suspect: %w", err)
	}
	return verify.Weights(ctx, model, original, q.Key, q.Recipients)
}

func verifyEndpoint(ctx context.Context, q Inquiry) (*verify.Finding, error) {
	if q.Challenges < 1 || q.Challenges > signature.MostChallenges {
		return nil, badinput.Errorf("there are %d challenges, and an endpoint needs 1 to %d that the job planted "+
			"(watermark.signature.challenges)", q.Challenges, signature.MostChallenges)
	}
	endpoint, err := verify.NewEndpoint(q.Suspect, q.Model, q.APIKey)
	if err != nil {
		return nil, err
	}
	return verify.Challenges(ctx, endpoint, q.Key.Challenges(q.Challenges))
}

// readRecord needs only the signature field, so a publisher may keep the rest of result.json private.
func (r *run) readRecord(ctx context.Context, uri string, key signature.Key) (*signature.Record, error) {
	const largest = 64 << 20
	folder, objects, err := openAndList(ctx, uri, r.storeOptions)
	if err != nil {
		return nil, err
	}
	name := resultName
	if len(objects) == 1 {
		name = objects[0].Name
	}
	file, err := folder.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(file, largest), unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	var result struct{ Signature *signature.Record }
	if err := json.Unmarshal(text, &result); err != nil {
		return nil, badinput.Errorf("%s is not a run's %s: %w", uri, resultName, err)
	}
	if result.Signature == nil {
		return nil, badinput.Errorf("%s has no signature: its job did not set watermark.signature", uri)
	}
	if err := result.Signature.Check(key); err != nil {
		return nil, badinput.Errorf("%w", err)
	}
	return result.Signature, nil
}

// openCommittedSource opens the model that a run signed: at uri, or else where the run found it.
func (r *run) openCommittedSource(ctx context.Context, source signature.Source, uri string) (*suspect.Model, error) {
	const advice = "give that model with --original, or do without it with --no-original"
	if repository, _, _ := strings.Cut(source.URI, "@"); uri == "" && source.Revision != "" {
		uri = repository + "@" + source.Revision
	}
	fetched, err := r.fetchModel(ctx, cmp.Or(uri, source.URI), "original")
	var folder *weights.Folder
	if err == nil {
		folder, err = r.openFolder(weights.Open, fetched.dir)
	}
	if err != nil {
		return nil, fmt.Errorf("%w (the run signed %q: %s)", err, source.URI, advice)
	}
	digest, err := folder.Digest(ctx)
	if err != nil {
		return nil, err
	}
	if digest != source.Digest {
		return nil, badinput.Errorf("its files have the digest %s, and the run signed %q with the digest %s, which "+
			"covers the config, tokenizer and card too: %s", digest, source.URI, source.Digest, advice)
	}
	return r.openWeights(fetched.dir, folder.Shards())
}

// openSuspect brings one model's weight files to this machine, into the named folder of scratch if it must copy them.
func (r *run) openSuspect(ctx context.Context, uri, pattern, folder string) (*suspect.Model, error) {
	source, objects, err := openAndList(ctx, uri, r.storeOptions)
	if parent, base := path.Split(uri); err == nil && pattern == "" {
		if parts, isPart := suspect.SplitPattern(base); isPart {
			source, objects, err = openAndList(ctx, cmp.Or(parent, "."), r.storeOptions)
			pattern = parts
		}
	}
	if err != nil {
		return nil, err
	}
	names, err := suspect.Choose(namesOf(objects), pattern)
	if err != nil {
		return nil, err
	}
	dir, err := r.fetchFiles(ctx, source, names, folder)
	if err != nil {
		return nil, err
	}
	return r.openWeights(dir, names)
}

func (r *run) openWeights(dir string, names []string) (*suspect.Model, error) {
	model, err := suspect.Open(dir, names)
	if err == nil {
		r.onClose(func() { _ = model.Close() })
	}
	return model, err
}
