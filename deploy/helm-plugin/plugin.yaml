# A Helm 4 post-renderer that runs kubectl winfit pin. make dist packs it with the program.
apiVersion: v1
type: postrenderer/v1
name: winfit
version: 0.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: ${HELM_PLUGIN_DIR}/kubectl-winfit
      args: [pin, -f, "-"]
    - os: windows
      command: ${HELM_PLUGIN_DIR}\kubectl-winfit.exe
      args: [pin, -f, "-"]
