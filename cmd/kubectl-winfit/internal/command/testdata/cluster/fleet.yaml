{apiVersion: apps/v1, kind: Deployment, metadata: {name: api}, spec: {template: {spec: {containers: [{name: a, image: apps/api:3}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: crm, labels: {team: sales}}, spec: {template: {spec: {containers: [{name: a, image: legacy/crm:4}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, labels: {team: web}}, spec: {template: {spec: {containers: [{name: a, image: apps/shop:7}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: billing, labels: {team: sales}}, spec: {template: {spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.20348}, containers: [{name: a, image: apps/shop:7}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: pooled, labels: {team: sales}}, spec: {template: {spec: {nodeSelector: {pool: old}, containers: [{name: a, image: apps/both:2}]}}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: housed, labels: {team: web}}, spec: {template: {spec: {runtimeClassName: house-2019, containers: [{name: a, image: apps/both:2}]}}}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent, labels: {team: ops}}, spec: {template: {spec: {nodeSelector: {kubernetes.io/os: windows, node.kubernetes.io/windows-build: 10.0.20348}, containers: [{name: a, image: apps/agent:5}]}}}}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: house-2019}
handler: runhcs-wcow-process
scheduling: {nodeSelector: {kubernetes.io/os: windows, node.kubernetes.io/windows-build: 10.0.17763}}
