apiVersion: v2
name: winfit
description: Puts every pod in a mixed Linux and Windows cluster on a node that can start it.
type: application
version: 0.1.0
appVersion: v0.1.0
# ValidatingAdmissionPolicy and matchConditions are stable from 1.30.
kubeVersion: ">=1.30.0-0"
home: https://github.com/winfit/winfit
keywords: [windows, runtimeclass, admission]
