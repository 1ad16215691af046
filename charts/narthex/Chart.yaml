apiVersion: v2
name: narthex
description: Installs and runs Prometheus monitoring on Kubernetes, behind a gRPC API
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.29.0-0"
