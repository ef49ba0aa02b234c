---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: runtimeclasspolicies.winfit.io
spec:
  group: winfit.io
  names:
    kind: RuntimeClassPolicy
    listKind: RuntimeClassPolicyList
    plural: runtimeclasspolicies
    shortNames:
    - rcp
    singular: runtimeclasspolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .spec.isolation
      name: Isolation
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.strandedPods
      name: Stranded
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Summary
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          RuntimeClassPolicy says how winfit places pods and which RuntimeClasses it
          generates. A cluster has at most one, named "default".
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: What the admin wants. An empty spec is a working policy.
            properties:
              builds:
                description: Which host builds Windows pods go to.
                properties:
                  allow:
                    description: The host builds that pods may use. Absent, all.
                    items:
                      anyOf:
                      - type: integer
                      - type: string
                      description: |-
                        Build is a Windows build as people type it, quoted or not: 10.0.20348,
                        10.0.20348.2340, 20348, 2022 and ltsc2022 are the same.
                      maxLength: 24
                      pattern: ^(?i)((ltsc)?20(16|19|22|25)|1709|180[39]|190[39]|2004|2[03]h2|[1-9][0-9]{4}|10[.]0[.][1-9][0-9]{4}([.][0-9]+)?)$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a Windows build, such as ltsc2022, 2022,
                          20348 or 10.0.20348
                        rule: 'type(self) in [string] ? (self in [''2016'', ''2019'',
                          ''2022'', ''2025'', ''1709'', ''1803'', ''1809'', ''1903'',
                          ''1909'', ''2004'', ''20h2'', ''20H2'', ''23h2'', ''23H2'']
                          || size(self) == 5 && self >= ''1'' && self < '':'' || size(self)
                          >= 10 && self.startsWith(''10.0.'') || size(self) == 8 &&
                          self.charAt(1) in [''t'', ''T''] && (self.endsWith(''2016'')
                          || self.endsWith(''2019'') || self.endsWith(''2022'') ||
                          self.endsWith(''2025''))) : (self in [2016, 2019, 2022,
                          2025, 1709, 1803, 1809, 1903, 1909, 2004] || self >= 10000
                          && self <= 99999)'
                    maxItems: 16
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  prefer:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The host build that pods go to first, if it is allowed
                      and runs their images.
                    maxLength: 24
                    pattern: ^(?i)((ltsc)?20(16|19|22|25)|1709|180[39]|190[39]|2004|2[03]h2|[1-9][0-9]{4}|10[.]0[.][1-9][0-9]{4}([.][0-9]+)?)$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a Windows build, such as ltsc2022, 2022, 20348
                        or 10.0.20348
                      rule: 'type(self) in [string] ? (self in [''2016'', ''2019'',
                        ''2022'', ''2025'', ''1709'', ''1803'', ''1809'', ''1903'',
                        ''1909'', ''2004'', ''20h2'', ''20H2'', ''23h2'', ''23H2'']
                        || size(self) == 5 && self >= ''1'' && self < '':'' || size(self)
                        >= 10 && self.startsWith(''10.0.'') || size(self) == 8 &&
                        self.charAt(1) in [''t'', ''T''] && (self.endsWith(''2016'')
                        || self.endsWith(''2019'') || self.endsWith(''2022'') || self.endsWith(''2025'')))
                        : (self in [2016, 2019, 2022, 2025, 1709, 1803, 1809, 1903,
                        1909, 2004] || self >= 10000 && self <= 99999)'
                type: object
              classes:
                default: {}
                description: How RuntimeClasses are generated.
                properties:
                  assumedTaints:
                    description: |-
                      The taints that the class for every Windows node tolerates although no node has them
                      yet. If absent, they are os=windows, os=Windows and node.kubernetes.io/os=windows. [] means none.
                    items:
                      description: |-
                        The node this Taint is attached to has the "effect" on
                        any pod that does not tolerate the Taint.
                      properties:
                        effect:
                          description: |-
                            Required. The effect of the taint on pods
                            that do not tolerate the taint.
                            Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: Required. The taint key to be applied to a
                            node.
                          type: string
                        timeAdded:
                          description: TimeAdded represents the time at which the
                            taint was added.
                          format: date-time
                          type: string
                        value:
                          description: The taint value corresponding to the taint
                            key.
                          type: string
                      required:
                      - effect
                      - key
                      type: object
                      x-kubernetes-validations:
                      - message: effect must be NoSchedule, PreferNoSchedule or NoExecute
                        rule: self.effect in ['NoSchedule', 'PreferNoSchedule', 'NoExecute']
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  prefix:
                    default: windows
                    description: The start of every class's name.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                    x-kubernetes-validations:
                    - message: must not contain 'hyperv', which marks the names of
                        Hyper-V classes
                      rule: '!self.contains(''hyperv'')'
                  processHandler:
                    default: runhcs-wcow-process
                    description: The handler of the process-isolation classes.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  retireAfter:
                    default: 24h
                    description: |-
                      How long a class must be unneeded before it is deleted. A class that an
                      unfinished pod names is kept regardless.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in h, m or s, such as 24h
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('0s')
                  tolerations:
                    description: Tolerations added to every class.
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            Effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            Key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            Operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            TolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            Value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: operator must be Equal or Exists
                        rule: self.?operator.orValue('') in ['', 'Equal', 'Exists']
                      - message: effect must be NoSchedule, PreferNoSchedule or NoExecute
                        rule: self.?effect.orValue('') in ['', 'NoSchedule', 'PreferNoSchedule',
                          'NoExecute']
                      - message: operator Exists takes no value, and Equal needs a
                          key
                        rule: 'self.?operator.orValue('''') == ''Exists'' ? self.?value.orValue('''')
                          == '''' : self.?key.orValue('''') != '''''
                      - message: tolerationSeconds needs the effect NoExecute
                        rule: '!has(self.tolerationSeconds) || self.?effect.orValue('''')
                          == ''NoExecute'''
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              compatibility:
                description: |-
                  Each entry replaces the built-in process-isolation row of one host build.
                  No two may have the same host.
                items:
                  description: CompatibilityRow says which images a host runs under
                    process isolation.
                  properties:
                    host:
                      anyOf:
                      - type: integer
                      - type: string
                      description: The host's build.
                      maxLength: 24
                      pattern: ^(?i)((ltsc)?20(16|19|22|25)|1709|180[39]|190[39]|2004|2[03]h2|[1-9][0-9]{4}|10[.]0[.][1-9][0-9]{4}([.][0-9]+)?)$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a Windows build, such as ltsc2022, 2022,
                          20348 or 10.0.20348
                        rule: 'type(self) in [string] ? (self in [''2016'', ''2019'',
                          ''2022'', ''2025'', ''1709'', ''1803'', ''1809'', ''1903'',
                          ''1909'', ''2004'', ''20h2'', ''20H2'', ''23h2'', ''23H2'']
                          || size(self) == 5 && self >= ''1'' && self < '':'' || size(self)
                          >= 10 && self.startsWith(''10.0.'') || size(self) == 8 &&
                          self.charAt(1) in [''t'', ''T''] && (self.endsWith(''2016'')
                          || self.endsWith(''2019'') || self.endsWith(''2022'') ||
                          self.endsWith(''2025''))) : (self in [2016, 2019, 2022,
                          2025, 1709, 1803, 1809, 1903, 1909, 2004] || self >= 10000
                          && self <= 99999)'
                    runs:
                      description: Every image build that it runs, its own included.
                      items:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          Build is a Windows build as people type it, quoted or not: 10.0.20348,
                          10.0.20348.2340, 20348, 2022 and ltsc2022 are the same.
                        maxLength: 24
                        pattern: ^(?i)((ltsc)?20(16|19|22|25)|1709|180[39]|190[39]|2004|2[03]h2|[1-9][0-9]{4}|10[.]0[.][1-9][0-9]{4}([.][0-9]+)?)$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a Windows build, such as ltsc2022, 2022,
                            20348 or 10.0.20348
                          rule: 'type(self) in [string] ? (self in [''2016'', ''2019'',
                            ''2022'', ''2025'', ''1709'', ''1803'', ''1809'', ''1903'',
                            ''1909'', ''2004'', ''20h2'', ''20H2'', ''23h2'', ''23H2'']
                            || size(self) == 5 && self >= ''1'' && self < '':'' ||
                            size(self) >= 10 && self.startsWith(''10.0.'') || size(self)
                            == 8 && self.charAt(1) in [''t'', ''T''] && (self.endsWith(''2016'')
                            || self.endsWith(''2019'') || self.endsWith(''2022'')
                            || self.endsWith(''2025''))) : (self in [2016, 2019, 2022,
                            2025, 1709, 1803, 1809, 1903, 1909, 2004] || self >= 10000
                            && self <= 99999)'
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - host
                  - runs
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-type: atomic
              hyperV:
                description: Which nodes offer Hyper-V isolation, and how. Without
                  it no pod gets Hyper-V.
                properties:
                  guests:
                    description: Older builds that these nodes are set up to boot,
                      each once. Experimental.
                    items:
                      description: Guest is an older build that Hyper-V nodes can
                        boot as a pod's VM.
                      properties:
                        build:
                          anyOf:
                          - type: integer
                          - type: string
                          description: The guest's build.
                          maxLength: 24
                          pattern: ^(?i)((ltsc)?20(16|19|22|25)|1709|180[39]|190[39]|2004|2[03]h2|[1-9][0-9]{4}|10[.]0[.][1-9][0-9]{4}([.][0-9]+)?)$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be a Windows build, such as ltsc2022, 2022,
                              20348 or 10.0.20348
                            rule: 'type(self) in [string] ? (self in [''2016'', ''2019'',
                              ''2022'', ''2025'', ''1709'', ''1803'', ''1809'', ''1903'',
                              ''1909'', ''2004'', ''20h2'', ''20H2'', ''23h2'', ''23H2'']
                              || size(self) == 5 && self >= ''1'' && self < '':''
                              || size(self) >= 10 && self.startsWith(''10.0.'') ||
                              size(self) == 8 && self.charAt(1) in [''t'', ''T'']
                              && (self.endsWith(''2016'') || self.endsWith(''2019'')
                              || self.endsWith(''2022'') || self.endsWith(''2025'')))
                              : (self in [2016, 2019, 2022, 2025, 1709, 1803, 1809,
                              1903, 1909, 2004] || self >= 10000 && self <= 99999)'
                        handler:
                          description: The handler that boots it.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        pinDigests:
                          description: |-
                            Append the guest's digest to each image that is an index. Without it
                            containerd picks from the index by the host's build.
                          type: boolean
                      required:
                      - build
                      - handler
                      type: object
                    maxItems: 8
                    type: array
                    x-kubernetes-list-type: atomic
                  handler:
                    default: runhcs-wcow-hypervisor
                    description: The handler that runs images of the host's own build.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  nodeSelector:
                    additionalProperties:
                      description: LabelValue is the value of a label.
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      type: string
                    description: |-
                      The labels of the nodes that can run Hyper-V pods, which cannot be
                      detected. {} means every Windows node.
                    maxProperties: 32
                    type: object
                    x-kubernetes-validations:
                    - message: a build here must be spelt as on the nodes, such as
                        10.0.20348
                      rule: '!(''node.kubernetes.io/windows-build'' in self) || self[''node.kubernetes.io/windows-build''].matches(''^10[.]0[.][0-9]+$'')'
                    - message: every key must be a label key, such as example.com/pool
                      rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                  overhead:
                    default:
                      cpu: 100m
                      memory: 512Mi
                    description: What a pod's VM costs beyond its containers.
                    properties:
                      cpu:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Processor time, such as 100m.
                        maxLength: 24
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be a quantity that is not negative, such as
                            100m
                          rule: 'type(self) in [string] ? !quantity(self).isLessThan(quantity(''0''))
                            : self >= 0'
                      memory:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Memory, such as 512Mi.
                        maxLength: 24
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: must be 0, or an amount of memory with its unit,
                            such as 512Mi
                          rule: 'type(self) in [string] ? self in [''0''] || !quantity(self).isLessThan(quantity(''1Mi''))
                            : self in [0] || self >= 1048576'
                    type: object
                  sizes:
                    description: VM sizes. With sizes, each Hyper-V class exists once
                      per size.
                    items:
                      description: Size is a size of utility VM.
                      properties:
                        cpu:
                          description: The VM's processors.
                          format: int32
                          maximum: 2048
                          minimum: 1
                          type: integer
                        handlerSuffix:
                          description: Appended to the handler, for nodes that have
                            a runtime per size.
                          maxLength: 62
                          pattern: ^([-a-z0-9]*[a-z0-9])?$
                          type: string
                        memory:
                          anyOf:
                          - type: integer
                          - type: string
                          description: The VM's memory.
                          maxLength: 24
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be an amount of memory with its unit, such
                              as 2Gi
                            rule: 'type(self) in [string] ? !quantity(self).isLessThan(quantity(''1Mi''))
                              : self >= 1048576'
                        name:
                          description: The end of the class's name, and the value
                            of the winfit.io/size annotation.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        overhead:
                          description: Replaces hyperV.overhead for this size.
                          properties:
                            cpu:
                              anyOf:
                              - type: integer
                              - type: string
                              description: Processor time, such as 100m.
                              maxLength: 24
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: must be a quantity that is not negative,
                                  such as 100m
                                rule: 'type(self) in [string] ? !quantity(self).isLessThan(quantity(''0''))
                                  : self >= 0'
                            memory:
                              anyOf:
                              - type: integer
                              - type: string
                              description: Memory, such as 512Mi.
                              maxLength: 24
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                              x-kubernetes-validations:
                              - message: must be 0, or an amount of memory with its
                                  unit, such as 512Mi
                                rule: 'type(self) in [string] ? self in [''0''] ||
                                  !quantity(self).isLessThan(quantity(''1Mi'')) :
                                  self in [0] || self >= 1048576'
                          type: object
                      required:
                      - cpu
                      - memory
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                required:
                - nodeSelector
                type: object
                x-kubernetes-validations:
                - message: a handler with its sizes[].handlerSuffix must not be longer
                    than 63 characters
                  rule: '!has(self.sizes) || self.sizes.all(s, !has(s.handlerSuffix)
                    || (size(self.handler) + size(s.handlerSuffix) <= 63 && (!has(self.guests)
                    || self.guests.all(g, size(g.handler) + size(s.handlerSuffix)
                    <= 63))))'
              images:
                description: Platforms stated by the admin. The first match wins,
                  and no registry is asked.
                items:
                  description: ImagePlatforms states what the matching images hold.
                  properties:
                    match:
                      description: |-
                        A pattern in which * matches any run of characters. It is tried on the
                        image as written and in its full form, such as docker.io/library/x:latest.
                      maxLength: 512
                      minLength: 1
                      type: string
                    platforms:
                      description: Each is os[/arch][:build], such as linux/arm64
                        or windows/amd64:ltsc2019.
                      items:
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: must be a platform, such as linux/amd64 or windows/amd64:ltsc2022
                          rule: self.matches('^(?i)(linux(/[a-z0-9_]+){0,2}|windows(/[a-z0-9_]+){0,2}(:((ltsc)?20(16|19|22|25)|1709|180[39]|190[39]|2004|2[03]h2|[1-9][0-9]{4}|10[.]0[.][1-9][0-9]{4}([.][0-9]+)?))?)$')
                      maxItems: 16
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - match
                  - platforms
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-type: atomic
              includeNamespaces:
                description: |-
                  System namespaces whose pods winfit places too, such as kube-system or
                  "openshift-must-gather-*". This needs the chart's webhook.systemNamespaces.
                items:
                  description: NamespacePattern is the name of a namespace, in which
                    * stands for any text.
                  maxLength: 63
                  pattern: ^[-*a-z0-9]+$
                  type: string
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              isolation:
                default: Auto
                description: |-
                  Auto uses process isolation where it can, else Hyper-V. A pod can override
                  this with the winfit.io/isolation annotation.
                enum:
                - Auto
                - Process
                - HyperV
                type: string
              migration:
                description: A move of the Windows pods to another host build.
                properties:
                  takeOver:
                    description: As spec.takeOver, but only for the pods that move.
                    properties:
                      classes:
                        description: |-
                          RuntimeClasses with the process handler, to remove with their selectors,
                          tolerations and overhead. This needs the chart's webhook.ownClasses.
                        items:
                          description: ClassName is the name of a RuntimeClass.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                      selectors:
                        description: |-
                          Labels to remove from the pod's nodeSelector and required node affinity. A key takes any
                          value. key=value takes only that one, and in an affinity an In that lists no other.
                        items:
                          description: TakenLabel is the key of a label, or key=value.
                          maxLength: 381
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  to:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The build to move to. A pod goes there once it is
                      marked, as kubectl winfit move does, or has no other node.
                    maxLength: 24
                    pattern: ^(?i)((ltsc)?20(16|19|22|25)|1709|180[39]|190[39]|2004|2[03]h2|[1-9][0-9]{4}|10[.]0[.][1-9][0-9]{4}([.][0-9]+)?)$
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a Windows build, such as ltsc2022, 2022, 20348
                        or 10.0.20348
                      rule: 'type(self) in [string] ? (self in [''2016'', ''2019'',
                        ''2022'', ''2025'', ''1709'', ''1803'', ''1809'', ''1903'',
                        ''1909'', ''2004'', ''20h2'', ''20H2'', ''23h2'', ''23H2'']
                        || size(self) == 5 && self >= ''1'' && self < '':'' || size(self)
                        >= 10 && self.startsWith(''10.0.'') || size(self) == 8 &&
                        self.charAt(1) in [''t'', ''T''] && (self.endsWith(''2016'')
                        || self.endsWith(''2019'') || self.endsWith(''2022'') || self.endsWith(''2025'')))
                        : (self in [2016, 2019, 2022, 2025, 1709, 1803, 1809, 1903,
                        1909, 2004] || self >= 10000 && self <= 99999)'
                required:
                - to
                type: object
              mode:
                default: Enforce
                description: |-
                  Enforce places pods. Audit annotates and warns, but never changes a pod's
                  spec or denies it. Disabled leaves pods alone.
                enum:
                - Enforce
                - Audit
                - Disabled
                type: string
              nodes:
                default: {}
                description: How nodes are read.
                properties:
                  backfillBuildLabel:
                    default: false
                    description: Write the build label on Windows nodes that lack
                      it, from their kernel version.
                    type: boolean
                  kernelVersionLabel:
                    description: |-
                      A node label that holds a kernel version. Backfill prefers it to the
                      version in the node's status.
                    maxLength: 317
                    type: string
                  osTaintKeys:
                    default:
                    - os
                    - kubernetes.io/os
                    - node.kubernetes.io/os
                    - cattle.io/os
                    - windows
                    description: |-
                      Keys of the taints that only mark a node's OS. winfit tolerates these for pods. With one of the
                      default keys, the value must say no more than an OS or a release. Letter case does not matter.
                    items:
                      description: LabelKey is the key of a label or a taint.
                      maxLength: 317
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              onNoFit:
                default: Warn
                description: What to do with a pod whose outcome is Waiting or Conflict.
                enum:
                - Warn
                - Deny
                type: string
              onUnresolved:
                default: Warn
                description: What to do with a pod when an image's platforms cannot
                  be read.
                enum:
                - Warn
                - Deny
                type: string
              pinLinux:
                default: true
                description: Keep Linux pods off Windows nodes.
                type: boolean
              pools:
                description: Pools that exist even at zero nodes.
                items:
                  description: Pool is a group of nodes that an autoscaler can bring
                    up.
                  properties:
                    build:
                      anyOf:
                      - type: integer
                      - type: string
                      description: The nodes' Windows build. A Linux pool has none.
                      maxLength: 24
                      pattern: ^(?i)((ltsc)?20(16|19|22|25)|1709|180[39]|190[39]|2004|2[03]h2|[1-9][0-9]{4}|10[.]0[.][1-9][0-9]{4}([.][0-9]+)?)$
                      x-kubernetes-int-or-string: true
                      x-kubernetes-validations:
                      - message: must be a Windows build, such as ltsc2022, 2022,
                          20348 or 10.0.20348
                        rule: 'type(self) in [string] ? (self in [''2016'', ''2019'',
                          ''2022'', ''2025'', ''1709'', ''1803'', ''1809'', ''1903'',
                          ''1909'', ''2004'', ''20h2'', ''20H2'', ''23h2'', ''23H2'']
                          || size(self) == 5 && self >= ''1'' && self < '':'' || size(self)
                          >= 10 && self.startsWith(''10.0.'') || size(self) == 8 &&
                          self.charAt(1) in [''t'', ''T''] && (self.endsWith(''2016'')
                          || self.endsWith(''2019'') || self.endsWith(''2022'') ||
                          self.endsWith(''2025''))) : (self in [2016, 2019, 2022,
                          2025, 1709, 1803, 1809, 1903, 1909, 2004] || self >= 10000
                          && self <= 99999)'
                    labels:
                      additionalProperties:
                        description: LabelValue is the value of a label.
                        maxLength: 63
                        pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                        type: string
                      description: The nodes' labels. kubernetes.io/arch is amd64
                        unless it is given here.
                      maxProperties: 32
                      type: object
                      x-kubernetes-validations:
                      - message: every key must be a label key, such as example.com/pool
                        rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                    os:
                      description: The nodes' OS, which is windows if it is absent.
                      enum:
                      - windows
                      - linux
                      type: string
                    taints:
                      description: The nodes' taints.
                      items:
                        description: |-
                          The node this Taint is attached to has the "effect" on
                          any pod that does not tolerate the Taint.
                        properties:
                          effect:
                            description: |-
                              Required. The effect of the taint on pods
                              that do not tolerate the taint.
                              Valid effects are NoSchedule, PreferNoSchedule and NoExecute.
                            type: string
                          key:
                            description: Required. The taint key to be applied to
                              a node.
                            type: string
                          timeAdded:
                            description: TimeAdded represents the time at which the
                              taint was added.
                            format: date-time
                            type: string
                          value:
                            description: The taint value corresponding to the taint
                              key.
                            type: string
                        required:
                        - effect
                        - key
                        type: object
                        x-kubernetes-validations:
                        - message: effect must be NoSchedule, PreferNoSchedule or
                            NoExecute
                          rule: self.effect in ['NoSchedule', 'PreferNoSchedule',
                            'NoExecute']
                      maxItems: 16
                      type: array
                      x-kubernetes-list-type: atomic
                  type: object
                  x-kubernetes-validations:
                  - message: 'a Windows pool needs a build, and a pool with os: linux
                      takes none'
                    rule: has(self.build) == (self.?os.orValue('windows') == 'windows')
                maxItems: 64
                type: array
                x-kubernetes-list-type: atomic
              registries:
                description: How registries are reached. An exact host wins over "*".
                items:
                  description: Registry says how to reach the images of one host.
                  properties:
                    caBundle:
                      description: 'Certificates to trust beside the system''s: PEM,
                        as it is or in base64.'
                      maxLength: 262144
                      type: string
                    host:
                      description: A host as image names spell it, with its port if
                        it has one, or "*".
                      maxLength: 260
                      type: string
                      x-kubernetes-validations:
                      - message: must be a host with an optional port, such as registry.example.com:5000,
                          or '*'; leave out the scheme and any path
                        rule: self.matches('^([*]|([A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?|[[][0-9A-Fa-f:]+[]])(:[0-9]{1,5})?)$')
                    mirror:
                      description: |-
                        Ask <mirror>/<repository> instead of the host. The other fields then apply
                        to the mirror.
                      maxLength: 512
                      type: string
                      x-kubernetes-validations:
                      - message: must be a host with an optional port and path, such
                          as mirror.example.com/hub; leave out the scheme
                        rule: self.matches('^(([A-Za-z0-9]([-A-Za-z0-9.]*[A-Za-z0-9])?|[[][0-9A-Fa-f:]+[]])(:[0-9]{1,5})?(/[a-z0-9][-a-z0-9._]*)*/?)?$')
                    plainHTTP:
                      description: Speak HTTP instead of HTTPS.
                      type: boolean
                    pullSecret:
                      description: The name of a pull secret in winfit's namespace.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                      type: string
                  required:
                  - host
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - host
                x-kubernetes-list-type: map
              repair:
                default: {}
                description: What to do about pods that cannot start where they are.
                properties:
                  after:
                    default: 2m
                    description: How old a stranded pod must be for the manager to
                      report or evict it.
                    maxLength: 32
                    type: string
                    x-kubernetes-validations:
                    - message: must be a duration in h, m or s, such as 2m
                      rule: self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') && duration(self)
                        >= duration('0s')
                  evict:
                    default: true
                    description: Evict a stranded pod when its owner's next one would
                      start.
                    type: boolean
                  maxPerMinute:
                    default: 10
                    description: The most evictions in a minute, over the whole cluster.
                    format: int32
                    maximum: 6000
                    minimum: 1
                    type: integer
                type: object
              rules:
                description: Exceptions to the settings above. The first rule that
                  matches wins.
                items:
                  description: Rule overrides settings for the pods that it selects.
                  properties:
                    builds:
                      description: Replaces the whole of spec.builds.
                      properties:
                        allow:
                          description: The host builds that pods may use. Absent,
                            all.
                          items:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              Build is a Windows build as people type it, quoted or not: 10.0.20348,
                              10.0.20348.2340, 20348, 2022 and ltsc2022 are the same.
                            maxLength: 24
                            pattern: ^(?i)((ltsc)?20(16|19|22|25)|1709|180[39]|190[39]|2004|2[03]h2|[1-9][0-9]{4}|10[.]0[.][1-9][0-9]{4}([.][0-9]+)?)$
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: must be a Windows build, such as ltsc2022,
                                2022, 20348 or 10.0.20348
                              rule: 'type(self) in [string] ? (self in [''2016'',
                                ''2019'', ''2022'', ''2025'', ''1709'', ''1803'',
                                ''1809'', ''1903'', ''1909'', ''2004'', ''20h2'',
                                ''20H2'', ''23h2'', ''23H2''] || size(self) == 5 &&
                                self >= ''1'' && self < '':'' || size(self) >= 10
                                && self.startsWith(''10.0.'') || size(self) == 8 &&
                                self.charAt(1) in [''t'', ''T''] && (self.endsWith(''2016'')
                                || self.endsWith(''2019'') || self.endsWith(''2022'')
                                || self.endsWith(''2025''))) : (self in [2016, 2019,
                                2022, 2025, 1709, 1803, 1809, 1903, 1909, 2004] ||
                                self >= 10000 && self <= 99999)'
                          maxItems: 16
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        prefer:
                          anyOf:
                          - type: integer
                          - type: string
                          description: The host build that pods go to first, if it
                            is allowed and runs their images.
                          maxLength: 24
                          pattern: ^(?i)((ltsc)?20(16|19|22|25)|1709|180[39]|190[39]|2004|2[03]h2|[1-9][0-9]{4}|10[.]0[.][1-9][0-9]{4}([.][0-9]+)?)$
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: must be a Windows build, such as ltsc2022, 2022,
                              20348 or 10.0.20348
                            rule: 'type(self) in [string] ? (self in [''2016'', ''2019'',
                              ''2022'', ''2025'', ''1709'', ''1803'', ''1809'', ''1903'',
                              ''1909'', ''2004'', ''20h2'', ''20H2'', ''23h2'', ''23H2'']
                              || size(self) == 5 && self >= ''1'' && self < '':''
                              || size(self) >= 10 && self.startsWith(''10.0.'') ||
                              size(self) == 8 && self.charAt(1) in [''t'', ''T'']
                              && (self.endsWith(''2016'') || self.endsWith(''2019'')
                              || self.endsWith(''2022'') || self.endsWith(''2025'')))
                              : (self in [2016, 2019, 2022, 2025, 1709, 1803, 1809,
                              1903, 1909, 2004] || self >= 10000 && self <= 99999)'
                      type: object
                    isolation:
                      description: Overrides spec.isolation.
                      enum:
                      - Auto
                      - Process
                      - HyperV
                      type: string
                    mode:
                      description: Overrides spec.mode.
                      enum:
                      - Enforce
                      - Audit
                      - Disabled
                      type: string
                    name:
                      description: Shown by kubectl winfit explain.
                      maxLength: 63
                      minLength: 1
                      type: string
                    namespaceSelector:
                      description: Selects by the labels of the pod's namespace. Absent,
                        it selects all.
                      properties:
                        matchExpressions:
                          description: Requirements that must all hold.
                          items:
                            description: Requirement is one condition on a label.
                            properties:
                              key:
                                description: The label's key.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: How the label relates to the values.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: The values for In and NotIn.
                                items:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                  type: string
                                maxItems: 256
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: values must be given for In and NotIn, and
                                left out for Exists and DoesNotExist
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          description: Labels that must all be present.
                          maxProperties: 32
                          type: object
                          x-kubernetes-validations:
                          - message: every key must be a label key, such as example.com/pool
                            rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      type: object
                      x-kubernetes-map-type: atomic
                    onNoFit:
                      description: Overrides spec.onNoFit.
                      enum:
                      - Warn
                      - Deny
                      type: string
                    onUnresolved:
                      description: Overrides spec.onUnresolved.
                      enum:
                      - Warn
                      - Deny
                      type: string
                    percent:
                      description: Matches only this share of the workloads that the
                        rule selects. The rest go on to later rules.
                      format: int32
                      maximum: 100
                      minimum: 0
                      type: integer
                    pinLinux:
                      description: Overrides spec.pinLinux.
                      type: boolean
                    podSelector:
                      description: Selects by the pod's labels. Absent, it selects
                        all.
                      properties:
                        matchExpressions:
                          description: Requirements that must all hold.
                          items:
                            description: Requirement is one condition on a label.
                            properties:
                              key:
                                description: The label's key.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: How the label relates to the values.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: The values for In and NotIn.
                                items:
                                  description: LabelValue is the value of a label.
                                  maxLength: 63
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                  type: string
                                maxItems: 256
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: values must be given for In and NotIn, and
                                left out for Exists and DoesNotExist
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 16
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            description: LabelValue is the value of a label.
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          description: Labels that must all be present.
                          maxProperties: 32
                          type: object
                          x-kubernetes-validations:
                          - message: every key must be a label key, such as example.com/pool
                            rule: self.all(key, key.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$'))
                      type: object
                      x-kubernetes-map-type: atomic
                    setPodOS:
                      description: Overrides spec.setPodOS.
                      type: boolean
                    takeOver:
                      description: Replaces the whole of spec.takeOver.
                      properties:
                        classes:
                          description: |-
                            RuntimeClasses with the process handler, to remove with their selectors,
                            tolerations and overhead. This needs the chart's webhook.ownClasses.
                          items:
                            description: ClassName is the name of a RuntimeClass.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                            type: string
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                        selectors:
                          description: |-
                            Labels to remove from the pod's nodeSelector and required node affinity. A key takes any
                            value. key=value takes only that one, and in an affinity an In that lists no other.
                          items:
                            description: TakenLabel is the key of a label, or key=value.
                            maxLength: 381
                            pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                            type: string
                          maxItems: 32
                          type: array
                          x-kubernetes-list-type: atomic
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              setPodOS:
                default: false
                description: Also set spec.os.name on Windows pods, when none of their
                  fields forbids it.
                type: boolean
              takeOver:
                description: Selectors and classes in old manifests that winfit may
                  remove from their pods.
                properties:
                  classes:
                    description: |-
                      RuntimeClasses with the process handler, to remove with their selectors,
                      tolerations and overhead. This needs the chart's webhook.ownClasses.
                    items:
                      description: ClassName is the name of a RuntimeClass.
                      maxLength: 253
                      pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  selectors:
                    description: |-
                      Labels to remove from the pod's nodeSelector and required node affinity. A key takes any
                      value. key=value takes only that one, and in an affinity an In that lists no other.
                    items:
                      description: TakenLabel is the key of a label, or key=value.
                      maxLength: 381
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?)?$
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
            type: object
            x-kubernetes-validations:
            - message: hyperV.handler and hyperV.guests[].handler must differ from
                classes.processHandler, or pods in Hyper-V classes would get no VM
              rule: '!has(self.hyperV) || self.hyperV.handler != self.classes.processHandler
                && (!has(self.hyperV.guests) || self.hyperV.guests.all(g, g.handler
                != self.classes.processHandler))'
          status:
            description: What winfit found and did.
            properties:
              backoffs:
                description: Owners whose pods were evicted lately. A new leader takes
                  up their back-off from here.
                items:
                  description: Backoff is the eviction history of one owner of pods.
                  properties:
                    owner:
                      description: The owner's UID.
                      type: string
                    rounds:
                      description: How many generations of its pods have been evicted.
                      format: int32
                      type: integer
                    since:
                      description: When the last round began. Pods created since then
                        are replacements.
                      format: date-time
                      type: string
                  required:
                  - owner
                  - rounds
                  - since
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - owner
                x-kubernetes-list-type: map
              classes:
                description: 'The matrix: the classes that the nodes and the policy
                  call for.'
                items:
                  description: ClassStatus describes one class of the matrix.
                  properties:
                    hostBuild:
                      description: The build of the nodes that it selects; absent
                        if it selects all.
                      type: string
                    imageBuilds:
                      description: The image builds that it runs.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    isolation:
                      description: Process or HyperV.
                      enum:
                      - Auto
                      - Process
                      - HyperV
                      type: string
                    name:
                      description: The RuntimeClass's name.
                      type: string
                    nodes:
                      description: How many nodes it selects, Ready or not.
                      format: int32
                      type: integer
                  required:
                  - isolation
                  - name
                  - nodes
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              conditions:
                description: Ready, and one condition for each thing that is wrong.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: The generation of the spec that the classes and conditions
                  reflect.
                format: int64
                type: integer
              strandedPods:
                default: 0
                description: The number of pods that cannot start where they are.
                format: int32
                type: integer
              version:
                description: The version of the winfit that wrote this.
                type: string
              webhookSkips:
                description: 'The chart''s webhook values that are off, so that winfit
                  is not called for such pods: ownClasses, systemNamespaces.'
                items:
                  description: WebhookSkip is a kind of pod for which the API server
                    does not call winfit, unless a value of the chart asks for it.
                  type: string
                type: array
                x-kubernetes-list-type: atomic
            type: object
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must be ''default'': a cluster has one policy; use
            spec.rules to treat some namespaces or pods differently'
          rule: self.metadata.name == 'default'
    served: true
    storage: true
    subresources:
      status: {}
