apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  # Configurations run in name order, and EKS's must see the OS that winfit selects.
  name: 00-winfit
  labels:
    {{- include "winfit.labels" . | nindent 4 }}
  annotations:
    {{- include "winfit.webhookAnnotations" . | nindent 4 }}
webhooks:
  {{- range $system := ternary (list false true) (list false) (default false .Values.webhook.systemNamespaces) }}
  - name: {{ ternary "system-pods" "pods" $system }}.winfit.io
    failurePolicy: {{ ternary "Ignore" $.Values.webhook.failurePolicy $system }}
    reinvocationPolicy: IfNeeded
    rules:
      - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods], scope: Namespaced}
    {{- include "winfit.webhook" (dict "root" $ "path" "/mutate-pods" "system" $system) | nindent 4 }}
    objectSelector:
      matchExpressions:
        - {key: winfit.io/skip, operator: NotIn, values: ["true"]}
    # The API server evaluates these for every pod, so they are one expression.
    matchConditions:
      - name: not-skipped
        expression: >-
          {{- if $system }}
          (object.metadata.namespace == 'kube-system' || object.metadata.namespace.startsWith('openshift-'))
          {{- else }}
          !object.metadata.namespace.startsWith('openshift-')
          {{- end }}
          && !object.metadata.?annotations['kubernetes.io/config.mirror'].hasValue()
          && ({{ if not $.Values.webhook.ownClasses }}!has(object.spec.runtimeClassName)
          && {{ end }}object.spec.?nodeSelector['kubernetes.io/os'].orValue('') != 'linux'
          && object.spec.?nodeSelector['beta.kubernetes.io/os'].orValue('') != 'linux'
          || object.metadata.?annotations['winfit.io/injected'].hasValue()
          || object.metadata.?annotations['winfit.io/refuse'].hasValue())
  {{- end }}
  # A manifest that is applied again lacks what winfit wrote into its pod, and the API server would refuse that.
  - name: updates.winfit.io
    failurePolicy: Ignore
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods], scope: Namespaced}
    {{- include "winfit.webhook" (dict "root" . "path" "/mutate-pods" "system" .Values.webhook.systemNamespaces) | nindent 4 }}
    matchConditions:
      - name: touches-the-placement
        expression: >-
          oldObject.metadata.?annotations['winfit.io/injected'].hasValue()
          && (object.spec.?nodeSelector != oldObject.spec.?nodeSelector
          || object.spec.?tolerations != oldObject.spec.?tolerations
          || object.spec.?affinity != oldObject.spec.?affinity
          || object.spec.?runtimeClassName != oldObject.spec.?runtimeClassName
          || object.spec.?os != oldObject.spec.?os
          || oldObject.metadata.annotations['winfit.io/injected'].contains('digests')
          && (object.spec.containers.map(c, c.image) != oldObject.spec.containers.map(c, c.image)
          || object.spec.?initContainers.orValue([]).map(c, c.image) != oldObject.spec.?initContainers.orValue([]).map(c, c.image)))
  # This matches only the dry runs by which winfit checks that it is called. It fails closed, so that a fault has words.
  - name: self-check.winfit.io
    failurePolicy: Fail
    rules:
      - {operations: [CREATE], apiGroups: [node.k8s.io], apiVersions: [v1], resources: [runtimeclasses], scope: Cluster}
    {{- include "winfit.webhook" (dict "root" . "path" "/mutate-pods") | nindent 4 }}
    objectSelector:
      matchExpressions:
        - {key: winfit.io/self-check, operator: Exists}
    matchConditions:
      - {name: dry-run, expression: request.dryRun}
{{- if .Values.webhook.checkWorkloads }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: winfit
  labels:
    {{- include "winfit.labels" . | nindent 4 }}
  annotations:
    {{- include "winfit.webhookAnnotations" . | nindent 4 }}
webhooks:
  - name: workloads.winfit.io
    # It only ever warns.
    failurePolicy: Ignore
    rules:
      - {operations: [CREATE, UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets, daemonsets], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [batch], apiVersions: [v1], resources: [jobs, cronjobs], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [argoproj.io], apiVersions: ["*"], resources: [rollouts], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [apps.openshift.io], apiVersions: ["*"], resources: [deploymentconfigs], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [keda.sh], apiVersions: ["*"], resources: [scaledjobs], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [actions.github.com], apiVersions: ["*"], resources: [autoscalingrunnersets], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [apps.kruise.io], apiVersions: ["*"], resources: [clonesets, statefulsets, daemonsets, broadcastjobs, advancedcronjobs], scope: Namespaced}
      - {operations: [CREATE, UPDATE], apiGroups: [serving.knative.dev], apiVersions: ["*"], resources: [services], scope: Namespaced}
    {{- include "winfit.webhook" (dict "root" . "path" "/check-workloads") | nindent 4 }}
    matchConditions:
      - name: not-openshift
        expression: "!object.metadata.namespace.startsWith('openshift-')"
      - name: not-one-run-of-many
        expression: "!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind.endsWith('Job'))"
      - name: new-template
        expression: >-
          oldObject == null || object.?spec.?template != oldObject.?spec.?template
          || object.?spec.?jobTemplate.?spec.?template != oldObject.?spec.?jobTemplate.?spec.?template
          || object.?spec.?jobTargetRef.?template != oldObject.?spec.?jobTargetRef.?template
  - name: debug.winfit.io
    failurePolicy: Ignore
    rules:
      - {operations: [UPDATE], apiGroups: [""], apiVersions: [v1], resources: [pods/ephemeralcontainers], scope: Namespaced}
    {{- include "winfit.webhook" (dict "root" . "path" "/check-debug") | nindent 4 }}
{{- end }}
