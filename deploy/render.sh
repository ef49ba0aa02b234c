#!/usr/bin/env bash
# Prints install.yaml: the chart with its default values, in winfit-system. Usage: render.sh HELM [CHART]
set -euo pipefail

cat <<'YAML'
# Rendered from helm/winfit by `make generate`. Do not edit.
apiVersion: v1
kind: Namespace
metadata:
  name: winfit-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
YAML
# Helm's versions differ in the blank lines that they leave.
"$1" template winfit "${2:-$(dirname "$0")/helm/winfit}" --namespace winfit-system --kube-version 1.34.0 --skip-tests | sed '/^[[:space:]]*$/d'
