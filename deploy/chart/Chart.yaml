apiVersion: v2
name: billet
description: The billet operator, its KubeVela components, and the tenancy server.
type: application
version: 0.1.0
appVersion: 0.1.0
