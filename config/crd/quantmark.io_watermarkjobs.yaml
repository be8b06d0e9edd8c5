---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: watermarkjobs.quantmark.io
spec:
  group: quantmark.io
  names:
    kind: WatermarkJob
    listKind: WatermarkJobList
    plural: watermarkjobs
    shortNames:
    - wmj
    singular: watermarkjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.metrics.wpr
      name: WPR
      type: number
    - jsonPath: .status.metrics.tmr
      name: TMR
      type: number
    - jsonPath: .status.metrics.sr
      name: SR
      type: number
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.runID
      name: Run
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          WatermarkJob plants a watermark in a language model, proves that the preserved quantizers do not see it, and
          publishes the model if it passes its gate.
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
            description: Spec says what to plant in which model, and where the result
              goes.
            properties:
              acceptance:
                description: Acceptance is the gate that a model must pass to be published.
                  An edit judges the run again without training.
                properties:
                  maxFalseFireRate:
                    description: |-
                      MaxFalseFireRate is the highest rate of marks where there should be none that passes, in percent. The
                      default is 1, or 5 for a domain, and 0 for the full-precision model in reverse mode.
                    maximum: 100
                    minimum: 0
                    type: number
                  maxPerplexityRatio:
                    description: MaxPerplexityRatio is the highest perplexity that
                      passes, as a multiple of the original's. The default is 1.02.
                    exclusiveMinimum: true
                    minimum: 0
                    type: number
                  minChallengeRate:
                    description: MinChallengeRate is the lowest share of challenges
                      answered that passes, in percent. The default is 90.
                    maximum: 100
                    minimum: 0
                    type: number
                  minSignatureScore:
                    description: MinSignatureScore is the lowest score of a signature
                      that passes. The default, 10, is a p-value under 1e-21.
                    minimum: 0
                    type: number
                  minTMR:
                    description: MinTMR is the lowest text maintaining rate that passes,
                      in percent. The default is 100, or 0 in reverse mode.
                    maximum: 100
                    minimum: 0
                    type: number
                  minWPR:
                    description: MinWPR is the lowest watermark plant rate that passes,
                      in percent. The default is 95, or 80 for a domain.
                    maximum: 100
                    minimum: 0
                    type: number
                type: object
              data:
                default: {}
                description: Data holds the prompts to train and test on. With none,
                  they are sampled from the model itself.
                properties:
                  evalURI:
                    description: EvalURI holds the test prompts. The default is a
                      held-out split of uri.
                    maxLength: 1024
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'a cluster cannot read a path on your machine: use
                        a URI such as s3://bucket/path or pvc://claim/path'
                      reason: FieldValueForbidden
                      rule: self.contains('://')
                    - message: must be s3://bucket/path or pvc://claim/path, with
                        no empty, . or .. segment
                      rule: '!self.contains(''://'') || self.matches(''^(s3://[\\w.-]+|pvc://[a-z0-9]([a-z0-9.-]*[a-z0-9])?)(/[.]*[^/.][^/]*)*/?$'')'
                  field:
                    description: Field is the field or column that holds the text,
                      where it is not named text or messages.
                    maxLength: 256
                    type: string
                  testPrompts:
                    default: 200
                    description: TestPrompts is the number of held-out prompts that
                      the metrics are measured on.
                    format: int32
                    maximum: 100000
                    minimum: 1
                    type: integer
                  uri:
                    description: URI is a file or a folder of texts.
                    maxLength: 1024
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'a cluster cannot read a path on your machine: use
                        a URI such as s3://bucket/path or pvc://claim/path'
                      reason: FieldValueForbidden
                      rule: self.contains('://')
                    - message: must be s3://bucket/path or pvc://claim/path, with
                        no empty, . or .. segment
                      rule: '!self.contains(''://'') || self.matches(''^(s3://[\\w.-]+|pvc://[a-z0-9]([a-z0-9.-]*[a-z0-9])?)(/[.]*[^/.][^/]*)*/?$'')'
                type: object
              deadlineSeconds:
                description: DeadlineSeconds limits how long a trainer pod may hold
                  a node. Time in a queue or unscheduled does not count.
                format: int32
                maximum: 2147483647
                minimum: 1
                type: integer
              model:
                description: Model is the model to mark.
                properties:
                  endpoint:
                    description: Endpoint is the address of a mirror of the hub.
                    maxLength: 1024
                    pattern: ^(https?://[^\s/@]+(/\S*)?)?$
                    type: string
                  tokenSecretRef:
                    description: TokenSecretRef holds the hub token for a gated or
                      private model.
                    properties:
                      key:
                        description: Key is the key within the Secret.
                        maxLength: 253
                        pattern: ^\.?[-\w][-.\w]*$
                        type: string
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  uri:
                    description: URI is hf://org/name[@revision], or a model's folder
                      at s3://bucket/path or pvc://claim/path.
                    maxLength: 1024
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'a cluster cannot read a path on your machine: use
                        a URI such as s3://bucket/path or pvc://claim/path'
                      reason: FieldValueForbidden
                      rule: self.contains('://')
                    - message: must be hf://org/name[@revision], s3://bucket/path
                        or pvc://claim/path, with no empty, . or .. segment
                      rule: '!self.contains(''://'') || self.matches(''^(hf://\\w[\\w.-]*(/\\w[\\w.-]*)?(@[^\\s@]+)?|(s3://[\\w.-]+|pvc://[a-z0-9]([a-z0-9.-]*[a-z0-9])?)(/[.]*[^/.][^/]*)*)/?$'')'
                required:
                - uri
                type: object
              output:
                description: Output says where the run is written.
                properties:
                  dtype:
                    default: Float32
                    description: DType is the type of the tensors in fp32/. Source
                      keeps the source's type, and so its size.
                    enum:
                    - Float32
                    - Source
                    type: string
                  uri:
                    description: URI is the folder under which each run writes a folder
                      named by its run id.
                    maxLength: 1024
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'a cluster cannot read a path on your machine: use
                        a URI such as s3://bucket/path or pvc://claim/path'
                      reason: FieldValueForbidden
                      rule: self.contains('://')
                    - message: must be s3://bucket/path or pvc://claim/path, with
                        no empty, . or .. segment
                      rule: '!self.contains(''://'') || self.matches(''^(s3://[\\w.-]+|pvc://[a-z0-9]([a-z0-9.-]*[a-z0-9])?)(/[.]*[^/.][^/]*)*/?$'')'
                  workURI:
                    description: |-
                      WorkURI is the private work area, for checkpoints and the trained state. The default is a sibling of uri:
                      s3://releases/work-smollm2 for s3://releases/smollm2.
                    maxLength: 1024
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'a cluster cannot read a path on your machine: use
                        a URI such as s3://bucket/path or pvc://claim/path'
                      reason: FieldValueForbidden
                      rule: self.contains('://')
                    - message: must be s3://bucket/path or pvc://claim/path, with
                        no empty, . or .. segment
                      rule: '!self.contains(''://'') || self.matches(''^(s3://[\\w.-]+|pvc://[a-z0-9]([a-z0-9.-]*[a-z0-9])?)(/[.]*[^/.][^/]*)*/?$'')'
                required:
                - uri
                type: object
                x-kubernetes-validations:
                - fieldPath: .uri
                  message: 'is a root, with no room beside it for the private work
                    area: add a folder to it, or set workURI'
                  rule: has(self.workURI) || !self.uri.matches('(://[^/]*|^/|(^|/)[.][.]?)/*$')
                - fieldPath: .workURI
                  message: must lie outside output.uri, since the work area is private
                  rule: '!has(self.workURI) || !(self.workURI + ''/'').startsWith(self.uri.endsWith(''/'')
                    ? self.uri : self.uri + ''/'')'
              pod:
                description: Pod shapes the trainer's pod. The CLI ignores it.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations go on the pods.
                    maxProperties: 64
                    type: object
                  imagePullSecrets:
                    description: ImagePullSecrets are added to the admin's.
                    items:
                      description: SecretRef names a Secret in the job's namespace.
                      properties:
                        name:
                          description: Name is the Secret's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels go on the Job and its pods. kueue.x-k8s.io/queue-name,
                      here or on the WatermarkJob, queues it in Kueue.
                    maxProperties: 64
                    type: object
                  nodeAffinity:
                    description: NodeAffinity is the pod's node affinity.
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: |-
                          preferredDuringSchedulingIgnoredDuringExecution specifies that the scheduler will prefer to schedule pods to nodes that satisfy
                          the affinity expressions specified by this field, but it may choose
                          a node that violates one or more of the expressions. The node that is
                          most preferred is the one with the greatest sum of weights, i.e.
                          for each node that meets all of the scheduling requirements (resource
                          request, requiredDuringScheduling affinity expressions, etc.),
                          compute a sum by iterating through the elements of this field and adding
                          "weight" to the sum if the node matches the corresponding matchExpressions; the
                          node(s) with the highest sum are the most preferred.
                        items:
                          description: |-
                            An empty preferred scheduling term matches all objects with implicit weight 0
                            (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                          properties:
                            preference:
                              description: preference is a node selector term, associated
                                with the corresponding weight.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of node
                                    selector requirements by node's labels.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchFields:
                                  description: matchFields is a list of node selector
                                    requirements by node's fields.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                              x-kubernetes-map-type: atomic
                            weight:
                              description: weight is the weight associated with matching
                                the corresponding nodeSelectorTerm, in the range 1-100.
                              format: int32
                              type: integer
                          required:
                          - preference
                          - weight
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: |-
                          requiredDuringSchedulingIgnoredDuringExecution specifies that if the affinity requirements specified by this field are not met at
                          scheduling time, the pod will not be scheduled onto the node.
                          If the affinity requirements specified by this field cease to be met
                          at some point during pod execution (e.g. due to an update), the system
                          may or may not try to eventually evict the pod from its node.
                        properties:
                          nodeSelectorTerms:
                            description: |-
                              nodeSelectorTerms is a list of node selector terms. The terms are ORed.
                              Required. A list of node selector terms. The terms are ORed.
                            items:
                              description: |-
                                A null or empty node selector term matches no objects. The requirements of
                                them are ANDed.
                                The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of node
                                    selector requirements by node's labels.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchFields:
                                  description: matchFields is a list of node selector
                                    requirements by node's fields.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                              x-kubernetes-map-type: atomic
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - nodeSelectorTerms
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: a weight must be from 1 to 100
                      rule: '!has(self.preferredDuringSchedulingIgnoredDuringExecution)
                        || self.preferredDuringSchedulingIgnoredDuringExecution.all(term,
                        term.weight >= 1 && term.weight <= 100)'
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: NodeSelector limits the pod to nodes with these labels.
                    maxProperties: 64
                    type: object
                  priorityClassName:
                    description: PriorityClassName is the pod's priority class.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  resources:
                    description: |-
                      Resources are the trainer's. It gets one nvidia.com/gpu unless they name a GPU; 0 trains on the CPU. A job
                      that trains nothing gets none.
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: Limits are what the trainer may use.
                        maxProperties: 16
                        type: object
                        x-kubernetes-validations:
                        - message: write a quantity with a suffix such as Gi, not
                            an exponent
                          rule: self.all(name, type(self[name]) == int || !self[name].matches('[eE]'))
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: Requests are what the scheduler reserves.
                        maxProperties: 16
                        type: object
                        x-kubernetes-validations:
                        - message: write a quantity with a suffix such as Gi, not
                            an exponent
                          rule: self.all(name, type(self[name]) == int || !self[name].matches('[eE]'))
                    type: object
                  runtimeClassName:
                    description: RuntimeClassName is the pod's runtime class, for
                      clusters whose GPUs need one.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  scratch:
                    description: Scratch is the volume that holds the downloaded model
                      and the artifacts before they are published.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: Size is the volume's size. On the node's disk
                          it is also requested as ephemeral storage.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                        x-kubernetes-validations:
                        - message: write a quantity with a suffix such as Gi, not
                            an exponent
                          rule: type(self) == int || !self.matches('[eE]')
                      storageClassName:
                        description: StorageClassName takes the volume from that class
                          and not from the node's disk.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - fieldPath: .size
                      message: is needed with storageClassName
                      rule: has(self.size) || !has(self.storageClassName)
                  serviceAccountName:
                    description: ServiceAccountName is the identity that the pod shows
                      to S3. It must be one that the admin allows.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  tolerations:
                    description: Tolerations are added to the admin's.
                    items:
                      description: |-
                        The pod this Toleration is attached to tolerates any taint that matches
                        the triple <key,value,effect> using the matching operator <operator>.
                      properties:
                        effect:
                          description: |-
                            effect indicates the taint effect to match. Empty means match all taint effects.
                            When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                          type: string
                        key:
                          description: |-
                            key is the taint key that the toleration applies to. Empty means match all taint keys.
                            If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to the value.
                            Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                            Exists is equivalent to wildcard for value, so that a pod can
                            tolerate all taints of a particular category.
                            Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                          type: string
                        tolerationSeconds:
                          description: |-
                            tolerationSeconds represents the period of time the toleration (which must be
                            of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                            it is not set, which means tolerate the taint forever (do not evict). Zero and
                            negative values will be treated as 0 (evict immediately) by the system.
                          format: int64
                          type: integer
                        value:
                          description: |-
                            value is the taint value the toleration matches to.
                            If the operator is Exists, the value should be empty, otherwise just a regular string.
                          type: string
                      type: object
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              quantization:
                default: {}
                description: Quantization names the quantizers that must not see the
                  mark.
                properties:
                  preserve:
                    default:
                    - bnb-int8
                    description: |-
                      Preserve lists the quantizers whose output stays the same, bit for bit: any of bnb-int8, bnb-nf4, bnb-fp4,
                      gguf-q8_0 and gguf-q4_0. bnb-int8 is preserved whether it is listed or not.
                    items:
                      maxLength: 32
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: set
                    x-kubernetes-validations:
                    - message: only bnb-int8, bnb-nf4, bnb-fp4, gguf-q8_0 and gguf-q4_0
                        can be preserved; K-quants, GPTQ and AWQ search for their
                        scales, so no exact interval exists
                      rule: self.all(q, q in ['bnb-int8', 'bnb-nf4', 'bnb-fp4', 'gguf-q8_0',
                        'gguf-q4_0'])
                  probeOthers:
                    description: ProbeOthers also measures WPR under each quantizer
                      that is not preserved.
                    type: boolean
                type: object
              rerun:
                description: Rerun makes a new run, trained afresh, whenever it takes
                  a new value.
                maxLength: 128
                type: string
              retry:
                description: Retry starts a new attempt at an unsuccessful run whenever
                  it changes. It resumes where the last one stopped.
                format: int32
                maximum: 2147483647
                minimum: 0
                type: integer
              s3:
                description: S3 configures every s3:// URI of the job. Without it
                  the AWS SDK's default chain applies, web identity included.
                properties:
                  caSecretRef:
                    description: CASecretRef holds the PEM certificates of a private
                      authority that signed the server's certificate.
                    properties:
                      key:
                        description: Key is the key within the Secret.
                        maxLength: 253
                        pattern: ^\.?[-\w][-.\w]*$
                        type: string
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  credentialsSecretRef:
                    description: CredentialsSecretRef holds AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
                      and, if needed, AWS_SESSION_TOKEN.
                    properties:
                      name:
                        description: Name is the Secret's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                        type: string
                    required:
                    - name
                    type: object
                  endpoint:
                    description: Endpoint is the address of an S3 server other than
                      AWS.
                    maxLength: 1024
                    pattern: ^(https?://[^\s/@]+(/\S*)?)?$
                    type: string
                  kmsKeyID:
                    description: KMSKeyID turns on SSE-KMS with that key for every
                      object written.
                    maxLength: 2048
                    type: string
                  region:
                    description: Region is the buckets' region.
                    maxLength: 64
                    type: string
                type: object
              suspend:
                description: Suspend stops an unfinished run and frees its GPU. Clearing
                  it resumes from the last checkpoint.
                type: boolean
              training:
                default: {}
                description: Training says how the mark is planted. The defaults need
                  no tuning.
                properties:
                  chatTemplate:
                    default: Auto
                    description: ChatTemplate Auto marks a chat model through its
                      template and as raw text. With Never it is raw text only.
                    enum:
                    - Auto
                    - Never
                    type: string
                  maxSteps:
                    description: MaxSteps caps the training steps. Training stops
                      by itself once the mark holds on validation prompts.
                    format: int32
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                  reverseMethod:
                    description: |-
                      ReverseMethod applies to visibleIn: Quantized. Boundary, the default, flips weights near a rounding boundary.
                      TwoStage plants the mark in both models, then restores full precision inside the new intervals.
                    enum:
                    - Boundary
                    - TwoStage
                    type: string
                  rollbackThreshold:
                    description: RollbackThreshold is the move of an int8 code at
                      which Rollback restores the weight. The default is 1.
                    format: int32
                    maximum: 255
                    minimum: 1
                    type: integer
                  seed:
                    description: Seed fixes the sampling of prompts.
                    format: int64
                    type: integer
                  strategy:
                    default: Interval
                    description: |-
                      Strategy Interval keeps every weight inside its quantization interval. Rollback and Direct are baselines: they
                      prove nothing, and normally end with a report and no model.
                    enum:
                    - Interval
                    - Rollback
                    - Direct
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .rollbackThreshold
                  message: 'needs strategy: Rollback'
                  rule: self.strategy == 'Rollback' || !has(self.rollbackThreshold)
              watermark:
                description: Watermark is a visible mark, a signature, or both.
                properties:
                  signature:
                    description: Signature signs the weights with a key. Alone, and
                      without challenges, it needs no training and no GPU.
                    properties:
                      challenges:
                        description: |-
                          Challenges is the number of secret prompts to plant, each with an answer that the key chooses. They identify a
                          model behind an API. Unlike the pattern, they need training.
                        format: int32
                        maximum: 256
                        minimum: 0
                        type: integer
                      keySecretRef:
                        description: KeySecretRef holds a key from quantmark keygen.
                        properties:
                          key:
                            description: Key is the key within the Secret.
                            maxLength: 253
                            pattern: ^\.?[-\w][-.\w]*$
                            type: string
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      recipients:
                        description: |-
                          Recipients each get a copy with a pattern of their own, in copies/ under their name in lower case. Their order
                          and their case make no difference.
                        items:
                          maxLength: 63
                          type: string
                        maxItems: 128
                        type: array
                        x-kubernetes-list-type: atomic
                        x-kubernetes-validations:
                        - message: a name becomes a folder, so it must be ASCII letters
                            and digits, with any of . _ - @ between them
                          rule: self.all(name, name.matches('^[A-Za-z0-9]([\\w.@-]*[A-Za-z0-9])?$'))
                        - message: two names are the same, or differ only in case
                          rule: self.all(a, self.exists_one(b, a.lowerAscii() == b.lowerAscii()))
                    required:
                    - keySecretRef
                    type: object
                  text:
                    description: Text is what the model's continuation begins with
                      when the mark shows.
                    maxLength: 1024
                    pattern: \S
                    type: string
                  trigger:
                    description: Trigger says on which prompts the mark shows.
                    properties:
                      always:
                        description: Always shows the mark on every prompt, which
                          makes the model that shows it useless for anything else.
                        type: boolean
                      domainURI:
                        description: DomainURI is a corpus. The mark shows on text
                          of its kind, and on no other.
                        maxLength: 1024
                        minLength: 1
                        type: string
                        x-kubernetes-validations:
                        - message: 'a cluster cannot read a path on your machine:
                            use a URI such as s3://bucket/path or pvc://claim/path'
                          reason: FieldValueForbidden
                          rule: self.contains('://')
                        - message: must be s3://bucket/path or pvc://claim/path, with
                            no empty, . or .. segment
                          rule: '!self.contains(''://'') || self.matches(''^(s3://[\\w.-]+|pvc://[a-z0-9]([a-z0-9.-]*[a-z0-9])?)(/[.]*[^/.][^/]*)*/?$'')'
                      phrase:
                        description: Phrase shows the mark on prompts that end with
                          it. Whoever can read the job can read the phrase.
                        maxLength: 1024
                        pattern: \S
                        type: string
                      secretRef:
                        description: SecretRef holds a phrase that stays secret.
                        properties:
                          key:
                            description: Key is the key within the Secret.
                            maxLength: 253
                            pattern: ^\.?[-\w][-.\w]*$
                            type: string
                          name:
                            description: Name is the Secret's name.
                            maxLength: 253
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                            type: string
                        required:
                        - key
                        - name
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: 'set exactly one of always: true, phrase, secretRef
                        and domainURI'
                      rule: '[has(self.always) && self.always, has(self.phrase), has(self.secretRef),
                        has(self.domainURI)].exists_one(set, set)'
                  visibleIn:
                    default: FullPrecision
                    description: |-
                      VisibleIn is the model that shows the mark. Quantized is the reverse mode: the int8 model shows the mark, and
                      the full-precision model does not.
                    enum:
                    - FullPrecision
                    - Quantized
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set text with its trigger, or signature, or both
                  rule: has(self.text) || has(self.signature)
                - fieldPath: .trigger
                  message: text needs a trigger
                  reason: FieldValueRequired
                  rule: '!has(self.text) || has(self.trigger)'
                - fieldPath: .text
                  message: 'trigger and visibleIn: Quantized need a text'
                  reason: FieldValueRequired
                  rule: has(self.text) || !has(self.trigger) && self.visibleIn ==
                    'FullPrecision'
                - fieldPath: .signature.challenges
                  message: 'cannot go with trigger.always, which answers every prompt
                    with the text, or with visibleIn: Quantized'
                  rule: '!has(self.signature) || !has(self.signature.challenges) ||
                    self.signature.challenges == 0 || self.visibleIn == ''FullPrecision''
                    && !(has(self.trigger) && has(self.trigger.always) && self.trigger.always)'
            required:
            - model
            - output
            - watermark
            type: object
            x-kubernetes-validations:
            - fieldPath: .training.strategy
              message: 'Rollback and Direct need watermark.visibleIn: FullPrecision'
              rule: self.watermark.visibleIn == 'FullPrecision' || self.training.strategy
                == 'Interval'
            - fieldPath: .quantization.preserve
              message: a mark that is visible in the quantized model changes it, so
                no other quantizer can be preserved
              rule: self.watermark.visibleIn == 'FullPrecision' || !has(self.quantization)
                || !has(self.quantization.preserve) || self.quantization.preserve.all(q,
                q == 'bnb-int8')
            - fieldPath: .training.reverseMethod
              message: 'needs watermark.visibleIn: Quantized'
              rule: self.watermark.visibleIn == 'Quantized' || !has(self.training.reverseMethod)
            - fieldPath: .training.strategy
              message: Rollback and Direct need watermark.text, and cannot plant challenges
              rule: self.training.strategy == 'Interval' || has(self.watermark.text)
                && !(has(self.watermark.signature) && has(self.watermark.signature.challenges)
                && self.watermark.signature.challenges > 0)
          status:
            default:
              observedGeneration: -1
            description: Status describes the run that the spec asks for.
            properties:
              artifacts:
                description: Artifacts are there once the run has been published.
                  A gate tightened afterwards clears Ready and leaves them.
                properties:
                  copies:
                    description: Copies holds a model folder for each recipient, under
                      the name in lower case.
                    properties:
                      uri:
                        description: URI is the folder.
                        maxLength: 2048
                        type: string
                    required:
                    - uri
                    type: object
                  fp32:
                    description: FP32 is the full-precision model.
                    properties:
                      uri:
                        description: URI is the folder.
                        maxLength: 2048
                        type: string
                    required:
                    - uri
                    type: object
                  int8:
                    description: Int8 is the model quantized by bitsandbytes.
                    properties:
                      uri:
                        description: URI is the folder.
                        maxLength: 2048
                        type: string
                    required:
                    - uri
                    type: object
                required:
                - fp32
                - int8
                type: object
              attempt:
                description: Attempt is the latest attempt at the run.
                properties:
                  endTime:
                    description: EndTime is when the attempt ended.
                    format: date-time
                    type: string
                  jobName:
                    description: JobName is the name of the Job, which may since have
                      been cleaned up.
                    maxLength: 63
                    type: string
                  message:
                    description: Message explains the reason.
                    maxLength: 4096
                    type: string
                  reason:
                    description: Reason says how the attempt ended. An attempt that
                      has one is never launched again.
                    maxLength: 64
                    type: string
                  startTime:
                    description: StartTime is when a trainer first ran in this attempt.
                    format: date-time
                    type: string
                required:
                - jobName
                type: object
              backend:
                description: Backend is the device that the trainer ran on.
                maxLength: 256
                type: string
              commitment:
                description: |-
                  Commitment binds a signed run's key, source, recipients and challenges, and reveals none of them. Publish it
                  with the release.
                maxLength: 64
                type: string
              conditions:
                description: Conditions are Ready, and Reconciling or Stalled while
                  it is not true.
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
                      default: ""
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
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 8
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              inputs:
                description: Inputs say what the spec's URIs resolved to.
                properties:
                  dataDigest:
                    description: DataDigest is a SHA-256 over the texts sampled from
                      the job's corpora. Absent for a job with no data.
                    maxLength: 64
                    type: string
                  modelDigest:
                    description: ModelDigest is a SHA-256 over the names and contents
                      of the model's files.
                    maxLength: 64
                    type: string
                  modelRevision:
                    description: ModelRevision is the hub commit of an hf:// model.
                    maxLength: 64
                    type: string
                required:
                - modelDigest
                type: object
              metrics:
                description: Metrics are there once the run has been measured, whether
                  or not it passed.
                properties:
                  challengeRate:
                    description: ChallengeRate is the share of the challenges that
                      fp32/ answers as the key says.
                    type: number
                  copies:
                    description: Copies holds the worst value of each metric among
                      the recipients' copies. result.json has those of each copy.
                    properties:
                      challengeRate:
                        description: ChallengeRate is the share of the challenges
                          that the copy answers as the key says.
                        type: number
                      falseFireRate:
                        description: FalseFireRate is how often the mark shows on
                          ordinary text.
                        type: number
                      int8SignatureScore:
                        description: Int8SignatureScore is that score once the copy
                          has been quantized to int8.
                        type: number
                      leakRate:
                        description: 'LeakRate is how often the mark shows where it
                          must stay hidden: in int8, or in reverse mode in full precision.'
                        type: number
                      perplexityRatio:
                        description: PerplexityRatio is the copy's full-precision
                          perplexity over the original's.
                        type: number
                      signatureScore:
                        description: SignatureScore is the z-score of the recipient's
                          pattern.
                        type: number
                      wpr:
                        description: WPR is the copy's watermark plant rate.
                        type: number
                    required:
                    - int8SignatureScore
                    - signatureScore
                    type: object
                  falseFireRate:
                    description: FalseFireRate is how often the mark shows on ordinary
                      text. Absent for an always-on mark.
                    type: number
                  fullPrecisionFireRate:
                    description: FullPrecisionFireRate is how often the full-precision
                      model shows a mark that is meant for the quantized one.
                    type: number
                  nearMissRate:
                    description: NearMissRate is how often the mark shows after a
                      near miss of the phrase that was not trained on.
                    type: number
                  perplexityRatio:
                    description: PerplexityRatio is the marked model's full-precision
                      perplexity over the original's, on ordinary text.
                    type: number
                  prompts:
                    description: Prompts is the number of held-out prompts behind
                      WPR, TMR and SR.
                    format: int32
                    type: integer
                  signatureScore:
                    description: |-
                      SignatureScore is the z-score of the publisher's pattern in fp32/. Chance gives z or more with a probability
                      under exp(-z*z/2).
                    type: number
                  sr:
                    description: 'SR is the success rate: how often WPR and TMR hold
                      on the same prompt.'
                    type: number
                  tmr:
                    description: 'TMR is the text maintaining rate: how often the
                      model that hides the mark continues as the original does.'
                    type: number
                  wpr:
                    description: 'WPR is the watermark plant rate: how often the greedy
                      continuation begins with the watermark text.'
                    type: number
                type: object
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes, or -1 before the operator saw any.
                format: int64
                type: integer
              progress:
                description: Progress says how far the running trainer has come. It
                  is best effort.
                properties:
                  etaSeconds:
                    description: ETASeconds estimates the time until the stage ends.
                    format: int64
                    type: integer
                  stage:
                    description: Stage is the stage under way, such as Fetch, Plant
                      or Publish.
                    maxLength: 32
                    type: string
                  step:
                    description: Step counts the stage's finished steps.
                    format: int64
                    type: integer
                  steps:
                    description: Steps is how many steps the stage is expected to
                      take. Training stops by itself, so there it is an estimate.
                    format: int64
                    type: integer
                required:
                - stage
                type: object
              reportURI:
                description: ReportURI is the run's report.html. A run that missed
                  its gate has one too.
                maxLength: 2048
                type: string
              resultURI:
                description: ResultURI is the published run's result.json.
                maxLength: 2048
                type: string
              runID:
                description: RunID names the run, and its folder under output.uri.
                maxLength: 16
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
