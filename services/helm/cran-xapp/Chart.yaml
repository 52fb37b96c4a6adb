apiVersion: v2
name: cran-xapp
description: A near-real-time, RIC-style control service for 5G Cloud-RAN
type: application
version: 0.1.0
appVersion: "0.1.0"
# For the preStop hook's sleep action.
kubeVersion: ">=1.30.0-0"
