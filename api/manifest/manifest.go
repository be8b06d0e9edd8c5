// Package manifest reads WatermarkJobs from a file and admits them as an API server would, through the same CRD.
package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"quantmark.io/quantmark/api/v1alpha1"
)

// maxSize is far above any file of manifests, and far below a model passed by mistake.
const maxSize = 16 << 20

// Load returns the WatermarkJobs among the YAML or JSON documents of r, defaulted and validated. Documents of other
// kinds are skipped, and a file with no job is an error. Unlike a cluster, it takes paths for URIs.
func Load(r io.Reader) ([]*v1alpha1.WatermarkJob, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxSize {
		return nil, fmt.Errorf("larger than %d MiB, so not a file of manifests", maxSize>>20)
	}
	objects, err := decode(text)
	if err != nil {
		return nil, err
	}
	var jobs []*v1alpha1.WatermarkJob
	for _, object := range objects {
		// Half a match is a typo, and skipping it would silently drop a job.
		if object.GetKind() != v1alpha1.Kind && object.GroupVersionKind().Group != v1alpha1.GroupVersion.Group {
			continue
		}
		job, err := admit(object)
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", v1alpha1.Kind, object.GetName(), err)
		}
		jobs = append(jobs, job)
	}
	if len(jobs) == 0 {
		return nil, fmt.Errorf("no document has apiVersion: %s and kind: %s", v1alpha1.GroupVersion, v1alpha1.Kind)
	}
	return jobs, nil
}

// decode returns every object in text, with the items of a List in its place.
func decode(text []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for number := 1; ; number++ {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
		values, err := parse(document)
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
		objects = appendObjects(objects, values)
	}
}

func appendObjects(objects []*unstructured.Unstructured, values []any) []*unstructured.Unstructured {
	for _, value := range values {
		fields, _ := value.(map[string]any)
		if items, isList := fields["items"].([]any); isList {
			objects = appendObjects(objects, items)
		} else {
			objects = append(objects, &unstructured.Unstructured{Object: fields})
		}
	}
	return objects
}

// parse reads a stream of JSON values or else one YAML value, since YAML's parser refuses some of JSON's escapes.
// Either way a key given twice is an error.
func parse(document []byte) ([]any, error) {
	texts, isJSON := splitJSON(document)
	if !isJSON {
		text, err := yaml.YAMLToJSONStrict(document)
		if err != nil {
			return nil, err
		}
		texts = []json.RawMessage{text}
	}
	values := make([]any, len(texts))
	for i, text := range texts {
		duplicates, err := strictjson.UnmarshalStrict(text, &values[i])
		if err := errors.Join(append(duplicates, err)...); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func splitJSON(document []byte) (texts []json.RawMessage, isJSON bool) {
	for stream := json.NewDecoder(bytes.NewReader(document)); ; {
		var text json.RawMessage
		if err := stream.Decode(&text); err != nil {
			return texts, errors.Is(err, io.EOF)
		}
		texts = append(texts, text)
	}
}
