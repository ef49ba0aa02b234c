# The webhook never denies, because a later webhook may still fix the pod. It leaves a mark instead.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: winfit-refuse
  labels:
    {{- include "winfit.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
  validations:
    - expression: "!object.metadata.?annotations['winfit.io/refuse'].hasValue()"
      messageExpression: "string(object.metadata.annotations['winfit.io/refuse'])"
      message: the pod has the annotation winfit.io/refuse
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: winfit-refuse
  labels:
    {{- include "winfit.labels" . | nindent 4 }}
spec:
  policyName: winfit-refuse
  validationActions: [Deny]
---
# This needs no webhook, so it holds for skipped pods, in any mode, and while winfit is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: winfit-require-isolation
  labels:
    {{- include "winfit.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}
    namespaceSelector:
      matchExpressions:
        - {key: winfit.io/require-isolation, operator: Exists}
  variables:
    - name: required
      expression: "namespaceObject.metadata.labels['winfit.io/require-isolation'].lowerAscii() in ['hyperv', 'hyper-v']"
    - name: hostProcess
      expression: >-
        object.spec.?securityContext.?windowsOptions.?hostProcess.orValue(false)
        || object.spec.containers.exists(c, c.?securityContext.?windowsOptions.?hostProcess.orValue(false))
        || object.spec.?initContainers.orValue([]).exists(c, c.?securityContext.?windowsOptions.?hostProcess.orValue(false))
    - name: hyperV
      expression: "object.spec.?runtimeClassName.orValue('').matches('-hyperv(-.+)?$')"
    - name: linux
      expression: >-
        object.spec.?nodeName.orValue('') == ''
        && (object.spec.?nodeSelector['kubernetes.io/os'].orValue('') == 'linux'
        || object.spec.?nodeSelector['beta.kubernetes.io/os'].orValue('') == 'linux')
  validations:
    - expression: "!variables.required || !variables.hostProcess && (variables.hyperV || variables.linux)"
      # Where the webhook has said why no Hyper-V class fits, that says more.
      messageExpression: "string(object.metadata.?annotations['winfit.io/refuse'].orValue(''))"
      message: >-
        this namespace requires Hyper-V isolation: a pod must not be HostProcess,
        and needs a Hyper-V RuntimeClass, or a Linux nodeSelector and no nodeName
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: winfit-require-isolation
  labels:
    {{- include "winfit.labels" . | nindent 4 }}
spec:
  policyName: winfit-require-isolation
  validationActions: [Deny]
