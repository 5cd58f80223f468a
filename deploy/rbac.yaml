# Lets the API servers read Nova's custom resources and write their status. Apply it in their namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nova-resources
rules:
  - apiGroups: [stardelt.io]
    resources: [pipelines, streamapps, connections, serviceprincipals, sqlwarehouses, catalogs]
    verbs: [list]
  - apiGroups: [stardelt.io]
    resources:
      - pipelines/status
      - streamapps/status
      - connections/status
      - serviceprincipals/status
      - sqlwarehouses/status
      - catalogs/status
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nova-resources
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nova-resources}
subjects:
  - {kind: ServiceAccount, name: nova-api-server}
