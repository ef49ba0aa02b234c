apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata:
      name: linux-a
      labels: {kubernetes.io/os: linux, kubernetes.io/arch: amd64}
    status: &ready
      conditions: [{type: Ready, status: "True"}]
  - apiVersion: v1
    kind: Node
    metadata:
      name: win19-a
      labels: {kubernetes.io/os: windows, kubernetes.io/arch: amd64, node.kubernetes.io/windows-build: 10.0.17763, pool: old}
    status: *ready
  - apiVersion: v1
    kind: Node
    metadata:
      name: win22-a
      labels: {kubernetes.io/os: windows, kubernetes.io/arch: amd64, node.kubernetes.io/windows-build: 10.0.20348, example.com/hyperv: "true"}
    status: *ready
  - apiVersion: v1
    kind: Node
    metadata:
      name: win22-spot
      labels: {kubernetes.io/os: windows, kubernetes.io/arch: amd64, node.kubernetes.io/windows-build: 10.0.20348}
    spec:
      taints: [{key: spot, value: "true", effect: NoSchedule}]
    status: *ready
