apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: pipelines.stardelt.io
spec:
  group: stardelt.io
  scope: Namespaced
  names:
    kind: Pipeline
    plural: pipelines
    singular: pipeline
    categories:
    - nova
    shortNames:
    - pipe
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: boolean
      jsonPath: .status.ready
    - name: Message
      type: string
      jsonPath: .status.conditions[0].message
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: Tasks that Airflow runs on a schedule, on a trigger or on demand.
        required:
        - spec
        properties:
          spec:
            type: object
            required:
            - tasks
            properties:
              ownerGroup:
                type: string
              runAs:
                type: string
              description:
                type: string
              schedule:
                type: object
                required:
                - cron
                properties:
                  cron:
                    type: string
                    description: 'Five fields: minute, hour, day, month, weekday.'
                  timezone:
                    type: string
                    description: An IANA name such as Europe/Berlin.
                  enabled:
                    type: boolean
                    description: When false nothing fires, but `${run.*}` still follows this schedule.
                  overlap:
                    type: string
                    description: '`skip` drops a fire while a scheduled run is going. Else it waits or overlaps,
                      by `concurrency`.'
                    enum:
                    - allow
                    - skip
              trigger:
                type: object
                description: Any one of these starts a run.
                properties:
                  tables:
                    type: array
                    description: Start when a task has written one of these, each as catalog.schema.table.
                    maxItems: 100
                    items:
                      type: string
                  pipelines:
                    type: array
                    description: Start when a run of one of these has succeeded.
                    maxItems: 100
                    items:
                      type: string
                  enabled:
                    type: boolean
                    description: Development targets turn this off.
              params:
                type: object
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
              notify:
                type: array
                items:
                  type: object
                  properties:
                    webhook:
                      type: object
                      properties:
                        url:
                          type: string
                          description: An address that is no secret.
                        connection:
                          type: string
                          description: A connection that holds `url`, and may hold the secrets `headers` (a JSON
                            object) and `token`.
                    slack:
                      type: object
                      required:
                      - connection
                      properties:
                        connection:
                          type: string
                          description: A connection whose secret `url` is a Slack incoming webhook.
                    when:
                      type: array
                      description: '`failed` includes `partial`.'
                      minItems: 1
                      items:
                        type: string
                        enum:
                        - started
                        - completed
                        - failed
                        - partial
                        - canceled
                        - paused
                        - late
                    lateAfter:
                      type: string
                      description: A run is late if it has not finished this long after it was due.
                    tables:
                      type: array
                      description: Tell only of runs that concern one of these, by their names in the source.
                      maxItems: 1000
                      items:
                        type: string
              workers:
                type: object
                properties:
                  resources:
                    type: object
                    properties:
                      requests:
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                      limits:
                        type: object
                        additionalProperties:
                          x-kubernetes-preserve-unknown-fields: true
                  nodeSelector:
                    type: object
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                  tolerations:
                    type: array
                    maxItems: 100
                    items:
                      type: object
                      properties:
                        key:
                          type: string
                        operator:
                          type: string
                          enum:
                          - Equal
                          - Exists
                        value:
                          x-kubernetes-preserve-unknown-fields: true
                        effect:
                          type: string
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
              retries:
                type: object
                properties:
                  attempts:
                    type: integer
                  backoff:
                    type: string
              timeout:
                type: string
              concurrency:
                type: string
              engine:
                type: string
                enum:
                - airflow
              tasks:
                type: array
                items:
                  type: object
                  required:
                  - name
                  - kind
                  properties:
                    name:
                      type: string
                    kind:
                      type: string
                      enum:
                      - sql
                      - notebook
                      - ingest
                      - quality
                      - optimize
                      - recipe
                    dependsOn:
                      type: array
                      items:
                        type: string
                    sql:
                      type: string
                    config:
                      type: object
                      required:
                      - notebook
                      - objectVersion
                      properties:
                        notebook:
                          type: string
                        objectVersion:
                          type: string
                        params:
                          type: string
                          description: A JSON object, as text.
                    into:
                      x-kubernetes-preserve-unknown-fields: true
                    ingest:
                      x-kubernetes-preserve-unknown-fields: true
                    quality:
                      x-kubernetes-preserve-unknown-fields: true
                    optimize:
                      x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            description: Whether Nova has taken the resource in.
            required:
            - ready
            - conditions
            properties:
              ready:
                type: boolean
              observedGeneration:
                type: integer
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: streamapps.stardelt.io
spec:
  group: stardelt.io
  scope: Namespaced
  names:
    kind: StreamApp
    plural: streamapps
    singular: streamapp
    categories:
    - nova
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: boolean
      jsonPath: .status.ready
    - name: Message
      type: string
      jsonPath: .status.conditions[0].message
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: A Kafka topic that is loaded into a table in micro-batches.
        required:
        - spec
        properties:
          spec:
            type: object
            required:
            - source
            - sink
            properties:
              ownerGroup:
                type: string
              description:
                type: string
              stopped:
                type: boolean
                description: Turns the schedule off. The offsets are kept.
              schedule:
                type: object
                description: When a micro-batch starts; every minute when omitted.
                required:
                - cron
                properties:
                  cron:
                    type: string
                    description: 'Five fields: minute, hour, day, month, weekday.'
                  timezone:
                    type: string
                    description: An IANA name such as Europe/Berlin.
                  enabled:
                    type: boolean
                    description: When false nothing fires, but `${run.*}` still follows this schedule.
                  overlap:
                    type: string
                    description: '`skip` drops a fire while a scheduled run is going. Else it waits or overlaps,
                      by `concurrency`.'
                    enum:
                    - allow
                    - skip
              notify:
                type: array
                maxItems: 20
                items:
                  type: object
                  properties:
                    webhook:
                      type: object
                      properties:
                        url:
                          type: string
                          description: An address that is no secret.
                        connection:
                          type: string
                          description: A connection that holds `url`, and may hold the secrets `headers` (a JSON
                            object) and `token`.
                    slack:
                      type: object
                      required:
                      - connection
                      properties:
                        connection:
                          type: string
                          description: A connection whose secret `url` is a Slack incoming webhook.
                    when:
                      type: array
                      description: '`failed` includes `partial`.'
                      minItems: 1
                      items:
                        type: string
                        enum:
                        - started
                        - completed
                        - failed
                        - partial
                        - canceled
                        - paused
                        - late
                    lateAfter:
                      type: string
                      description: A run is late if it has not finished this long after it was due.
                    tables:
                      type: array
                      description: Tell only of runs that concern one of these, by their names in the source.
                      maxItems: 1000
                      items:
                        type: string
              source:
                type: object
                required:
                - connectionRef
                - topic
                properties:
                  connectionRef:
                    type: string
                    description: A connection of type kafka.
                  topic:
                    type: string
              sink:
                type: object
                required:
                - table
                properties:
                  catalog:
                    type: string
                  table:
                    type: string
                  mode:
                    type: string
                    enum:
                    - merge
                    - append
                  mergeKeys:
                    type: array
                    description: The fields that identify a row.
                    items:
                      type: string
                  types:
                    type: object
                    description: The type to give a column, instead of the one that its first values suggest.
                    additionalProperties:
                      type: string
                  exclude:
                    type: array
                    items:
                      type: string
                  partitionBy:
                    type: array
                    description: Iceberg's partitioning, such as `day(at)`.
                    items:
                      type: string
              runAs:
                type: string
          status:
            type: object
            description: Whether Nova has taken the resource in.
            required:
            - ready
            - conditions
            properties:
              ready:
                type: boolean
              observedGeneration:
                type: integer
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: connections.stardelt.io
spec:
  group: stardelt.io
  scope: Namespaced
  names:
    kind: Connection
    plural: connections
    singular: connection
    categories:
    - nova
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: boolean
      jsonPath: .status.ready
    - name: Message
      type: string
      jsonPath: .status.conditions[0].message
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: An outside system that tasks may use. Its secrets stay in the secret store.
        required:
        - spec
        properties:
          spec:
            type: object
            required:
            - scope
            - type
            properties:
              scope:
                type: string
                enum:
                - group
                - managed
              type:
                type: string
              ownerGroup:
                type: string
              usableBy:
                type: array
                items:
                  type: string
              config:
                type: object
                additionalProperties:
                  type: string
              refreshInterval:
                type: string
              secret:
                type: object
                properties:
                  keys:
                    type: array
                    description: The secret's fields. Each is read from the reference `<ownerGroup>/<name>/<key>`.
                    items:
                      type: string
          status:
            type: object
            description: Whether Nova has taken the resource in.
            required:
            - ready
            - conditions
            properties:
              ready:
                type: boolean
              observedGeneration:
                type: integer
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: serviceprincipals.stardelt.io
spec:
  group: stardelt.io
  scope: Namespaced
  names:
    kind: ServicePrincipal
    plural: serviceprincipals
    singular: serviceprincipal
    categories:
    - nova
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: boolean
      jsonPath: .status.ready
    - name: Message
      type: string
      jsonPath: .status.conditions[0].message
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: An identity of a group. Its pipelines run as the one named `pipeline-<ownerGroup>`.
        required:
        - spec
        properties:
          spec:
            type: object
            required:
            - ownerGroup
            properties:
              ownerGroup:
                type: string
              purpose:
                type: string
                enum:
                - pipeline
                - maintenance
                - collector
              audiences:
                type: array
                description: It changes nothing, as a principal signs in to no outside service.
                items:
                  type: string
                  enum:
                  - trino
                  - lakekeeper
          status:
            type: object
            description: Whether Nova has taken the resource in.
            required:
            - ready
            - conditions
            properties:
              ready:
                type: boolean
              observedGeneration:
                type: integer
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: sqlwarehouses.stardelt.io
spec:
  group: stardelt.io
  scope: Namespaced
  names:
    kind: SqlWarehouse
    plural: sqlwarehouses
    singular: sqlwarehouse
    categories:
    - nova
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: boolean
      jsonPath: .status.ready
    - name: Message
      type: string
      jsonPath: .status.conditions[0].message
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: A class of compute that people's statements run in.
        required:
        - spec
        properties:
          spec:
            type: object
            properties:
              displayName:
                type: string
              size:
                type: string
                enum:
                - large
                - medium
                - small
                - xs
              default:
                type: boolean
                description: For people whose groups have no warehouse.
              grants:
                type: array
                items:
                  type: object
                  required:
                  - group
                  properties:
                    group:
                      type: string
              concurrency:
                type: object
                description: A number that is left out is the size's own.
                properties:
                  running:
                    type: integer
                  queued:
                    type: integer
                  memoryShare:
                    type: string
                    description: Such as 30%.
              timeLimitSeconds:
                type: integer
          status:
            type: object
            description: Whether Nova has taken the resource in.
            required:
            - ready
            - conditions
            properties:
              ready:
                type: boolean
              observedGeneration:
                type: integer
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: catalogs.stardelt.io
spec:
  group: stardelt.io
  scope: Namespaced
  names:
    kind: Catalog
    plural: catalogs
    singular: catalog
    categories:
    - nova
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: boolean
      jsonPath: .status.ready
    - name: Message
      type: string
      jsonPath: .status.conditions[0].message
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    schema:
      openAPIV3Schema:
        type: object
        description: A catalog of the lake, and who may do what in it. The label stardelt.io/layer gives its layer.
        required:
        - spec
        properties:
          spec:
            type: object
            required:
            - owner
            properties:
              owner:
                type: string
              grants:
                type: array
                items:
                  type: object
                  required:
                  - group
                  - verb
                  properties:
                    group:
                      type: string
                    verb:
                      type: string
                      description: Each verb includes those before it.
                      enum:
                      - browse
                      - select
                      - write
                      - create
                      - manage
          status:
            type: object
            description: Whether Nova has taken the resource in.
            required:
            - ready
            - conditions
            properties:
              ready:
                type: boolean
              observedGeneration:
                type: integer
              conditions:
                type: array
                items:
                  type: object
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - lastTransitionTime
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                      enum:
                      - 'True'
                      - 'False'
                    reason:
                      type: string
                    message:
                      type: string
                    lastTransitionTime:
                      type: string
