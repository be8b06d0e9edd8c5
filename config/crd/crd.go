// Package crd holds the generated CustomResourceDefinition, the one source of a job's validation and defaults.
package crd

import _ "embed" // for WatermarkJobs

// WatermarkJobs is the CRD as YAML.
//
//go:embed quantmark.io_watermarkjobs.yaml
var WatermarkJobs []byte
