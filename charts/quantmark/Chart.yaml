apiVersion: v2
name: quantmark
description: An operator that watermarks language models inside their quantization intervals
type: application
version: 0.1.0
appVersion: dev
# Jobs' podFailurePolicy is stable from 1.31.
kubeVersion: ">=1.31.0-0"
keywords: [watermark, quantization, language-models]
