#!/usr/bin/env bash
# Installs pinned tools once, into a cache outside the checkout, and prints the folder that holds them.
#
#   install.sh controlplane [VERSION]
#   install.sh helm|promtool|lint|generate|karpenter|flux
#
# A tool comes from conda-forge where micromamba is on PATH and has it. Otherwise it is built from
# the Go module of the same name beside this file. Three versions of the control plane have a module.
set -euo pipefail
shopt -s nullglob

here=$(cd "$(dirname "$0")" && pwd)
tool=${1:?usage: install.sh controlplane [VERSION] | helm | promtool | lint | generate | karpenter | flux}
asked=${2:-}
conda=() flags=()
case $tool in
controlplane)
  case ${asked#v} in
  '' | 1.34 | 1.34.3) version=1.34.3 ;;
  1.30 | 1.30.3) version=1.30.3 tool=controlplane-1.30 ;;
  1.37 | 1.37.2) version=1.37.2 tool=controlplane-1.37 ;;
  *) version=${asked#v} tool=controlplane-$version ;;
  esac
  programs=(etcd kube-apiserver kube-scheduler kube-controller-manager kubectl)
  packages=(go.etcd.io/etcd/server/v3 k8s.io/kubernetes/cmd/{kube-apiserver,kube-scheduler,kube-controller-manager,kubectl})
  conda=("kubernetes-server=$version" "kubernetes-client=$version" etcd)
  stamp=k8s.io/component-base/version
  flags=(-ldflags "-X $stamp.gitVersion=v$version -X $stamp.gitMajor=1 -X $stamp.gitMinor=$(cut -d. -f2 <<<"$version")")
  takes="8 to 20 minutes" ;;
helm)
  programs=(helm) packages=(helm.sh/helm/v4/cmd/helm) conda=(kubernetes-helm=4.2.0) takes="about 3 minutes" ;;
promtool)
  # conda-forge's prometheus package has no promtool. Its speed does not matter, and it builds a third faster without the optimiser.
  programs=(promtool) packages=(github.com/prometheus/prometheus/cmd/promtool) flags=(-tags remove_all_sd "-gcflags=all=-N -l") takes="about 3 minutes" ;;
lint)
  programs=(golangci-lint) packages=(github.com/golangci/golangci-lint/v2/cmd/golangci-lint) takes="about 2 minutes" ;;
generate)
  programs=(controller-gen) packages=(sigs.k8s.io/controller-tools/cmd/controller-gen) takes="about a minute" ;;
karpenter)
  programs=(karpenter) packages=(.) takes="about 4 minutes" ;;
flux)
  programs=(flux-apply) packages=(.) takes="about a minute" ;;
*)
  echo "install.sh: no tool is called '$tool'" >&2
  exit 2 ;;
esac

holds_all() {
  for program in "${programs[@]}"; do [ -x "$1/$program" ] || return 1; done
}

if [ "$1" = controlplane ] && [ -z "$asked" ] && [ -n "${KUBEBUILDER_ASSETS:-}" ] && holds_all "$KUBEBUILDER_ASSETS"; then
  cd "$KUBEBUILDER_ASSETS" && pwd
  exit
fi

module=$here/$tool/go.mod
cache=${WINFIT_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/winfit}
home=$cache/$tool-$({ [ ! -e "$module" ] || cat "$module" "$here/$tool"/*.go; echo "${conda[*]}"; } | cksum | cut -d' ' -f1)
mkdir -p "$cache"
# Test packages run side by side, and each may ask for the same tool.
exec 9>"$home.lock"
flock 9

if [ ! -e "$home/installed" ] || ! holds_all "$home/bin"; then
  rm -rf "$home"
  if [ ${#conda[@]} -gt 0 ] && command -v micromamba >/dev/null &&
    echo "Installing ${programs[*]} from conda-forge into $home" >&2 &&
    micromamba create --quiet --yes --prefix "$home" --override-channels --channel conda-forge "${conda[@]}" >&2; then
    :
  elif [ ! -e "$module" ]; then
    echo "install.sh: Kubernetes $asked needs micromamba and a conda-forge package of that version; 1.30, 1.34 and 1.37 also build from source" >&2
    exit 1
  else
    echo "Building ${programs[*]} from source into $home. This takes $takes, once." >&2
    for i in "${!programs[@]}"; do
      CGO_ENABLED=0 go build -C "$here/$tool" -buildvcs=false "${flags[@]}" -o "$home/bin/${programs[i]}" "${packages[i]}" >&2
    done
  fi
  touch "$home/installed"
fi
echo "$home/bin"
