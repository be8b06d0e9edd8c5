package v1alpha1

import "strings"

// The rules with the reason FieldValueForbidden are what tells a cluster from the CLI: package manifest drops errors
// of that reason, and so takes paths.

// URI is s3://bucket/path or pvc://claim/path. The CLI also takes a path.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:XValidation:rule="self.contains('://')",reason=FieldValueForbidden,message="a cluster cannot read a path on your machine: use a URI such as s3://bucket/path or pvc://claim/path"
// +kubebuilder:validation:XValidation:rule=`!self.contains('://') || self.matches('^(s3://[\\w.-]+|pvc://[a-z0-9]([a-z0-9.-]*[a-z0-9])?)(/[.]*[^/.][^/]*)*/?$')`,message="must be s3://bucket/path or pvc://claim/path, with no empty, . or .. segment"
type URI = string

// ModelURI is a URI, or hf://org/name[@revision].
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:XValidation:rule="self.contains('://')",reason=FieldValueForbidden,message="a cluster cannot read a path on your machine: use a URI such as s3://bucket/path or pvc://claim/path"
// +kubebuilder:validation:XValidation:rule=`!self.contains('://') || self.matches('^(hf://\\w[\\w.-]*(/\\w[\\w.-]*)?(@[^\\s@]+)?|(s3://[\\w.-]+|pvc://[a-z0-9]([a-z0-9.-]*[a-z0-9])?)(/[.]*[^/.][^/]*)*)/?$')`,message="must be hf://org/name[@revision], s3://bucket/path or pvc://claim/path, with no empty, . or .. segment"
type ModelURI = string

// Endpoint is an http:// or https:// address with no credentials in it.
// +kubebuilder:validation:MaxLength=1024
// +kubebuilder:validation:Pattern=`^(https?://[^\s/@]+(/\S*)?)?$`
type Endpoint = string

// ObjectName is the name of an object in the job's namespace.
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
type ObjectName = string

// SecretRef names a Secret in the job's namespace.
type SecretRef struct {
	// Name is the Secret's name.
	Name ObjectName `json:"name"`
}

// SecretKeyRef names one key of a Secret in the job's namespace.
type SecretKeyRef struct {
	// Name is the Secret's name.
	Name ObjectName `json:"name"`

	// Key is the key within the Secret.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^\.?[-\w][-.\w]*$`
	Key string `json:"key"`
}

// DType is the type of the tensors in the full-precision artifact.
// +kubebuilder:validation:Enum=Float32;Source
type DType string

// The values of DType.
const (
	DTypeFloat32 DType = "Float32"
	DTypeSource  DType = "Source"
)

// Output says where the run is written.
// +kubebuilder:validation:XValidation:rule=`has(self.workURI) || !self.uri.matches('(://[^/]*|^/|(^|/)[.][.]?)/*$')`,fieldPath=".uri",message="is a root, with no room beside it for the private work area: add a folder to it, or set workURI"
// +kubebuilder:validation:XValidation:rule="!has(self.workURI) || !(self.workURI + '/').startsWith(self.uri.endsWith('/') ? self.uri : self.uri + '/')",fieldPath=".workURI",message="must lie outside output.uri, since the work area is private"
type Output struct {
	// URI is the folder under which each run writes a folder named by its run id.
	URI URI `json:"uri"`

	// WorkURI is the private work area, for checkpoints and the trained state. The default is a sibling of uri:
	// s3://releases/work-smollm2 for s3://releases/smollm2.
	// +optional
	WorkURI URI `json:"workURI,omitempty"`

	// DType is the type of the tensors in fp32/. Source keeps the source's type, and so its size.
	// +kubebuilder:default=Float32
	// +optional
	DType DType `json:"dtype,omitempty"`
}

// S3 configures every s3:// URI of a job.
type S3 struct {
	// Endpoint is the address of an S3 server other than AWS.
	// +optional
	Endpoint Endpoint `json:"endpoint,omitempty"`

	// Region is the buckets' region.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	Region string `json:"region,omitempty"`

	// CredentialsSecretRef holds AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, if needed, AWS_SESSION_TOKEN.
	// +optional
	CredentialsSecretRef *SecretRef `json:"credentialsSecretRef,omitempty"`

	// KMSKeyID turns on SSE-KMS with that key for every object written.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	KMSKeyID string `json:"kmsKeyID,omitempty"`

	// CASecretRef holds the PEM certificates of a private authority that signed the server's certificate.
	// +optional
	CASecretRef *SecretKeyRef `json:"caSecretRef,omitempty"`
}

// RunURI is the folder that holds the run's artifacts, report and result.
func (j *WatermarkJob) RunURI() string {
	return strings.TrimRight(j.Spec.Output.URI, "/") + "/" + j.RunID()
}

// WorkURI is the private work area. It holds one folder for each plant id.
func (j *WatermarkJob) WorkURI() string {
	if j.Spec.Output.WorkURI != "" {
		return folder(j.Spec.Output.WorkURI)
	}
	// A prefix and not a suffix, so that a bucket policy for "smollm2*" does not open the work area too.
	output := folder(j.Spec.Output.URI)
	name := strings.LastIndex(output, "/") + 1
	return output[:name] + "work-" + output[name:]
}

// folder drops the trailing slashes that make no difference to what a URI names.
func folder(uri string) string {
	if trimmed := strings.TrimRight(uri, "/"); trimmed != "" {
		return trimmed
	}
	return uri
}
