# Enough to bring out every field of the plugin's JSON.
{apiVersion: v1, kind: Node, metadata: {name: linux, labels: {kubernetes.io/os: linux}}, status: {conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: win-2019, labels: {kubernetes.io/os: windows, node.kubernetes.io/windows-build: 10.0.17763}}, status: {conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: win-2022, labels: {kubernetes.io/os: windows, node.kubernetes.io/windows-build: 10.0.20348}}, status: {conditions: [{type: Ready, status: "True"}]}}
---
apiVersion: winfit.io/v1alpha1
kind: RuntimeClassPolicy
metadata: {name: default}
spec:
  rules: [{name: all}]
  pools: [{build: 2022}]
  hyperV: {nodeSelector: {}}
  images:
    - {match: "old*", platforms: ["windows/amd64:ltsc2019"]}
    - {match: "new*", platforms: ["windows/amd64:ltsc2022"]}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: crm}, spec: {template: {spec: {containers: [{name: a, image: old}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {template: {spec: {containers: [{name: a, image: new}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: local}, spec: {template: {spec: {containers: [{name: a, image: local, imagePullPolicy: Never}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: lost}, spec: {nodeName: linux, containers: [{name: a, image: old}]}, status: {phase: Pending}}

---
apiVersion: apps/v1
kind: Deployment
metadata: {name: pinned}
spec: {template: {spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}, containers: [{name: a, image: new}]}}}
