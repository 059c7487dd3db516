image:
  # Where you pushed the image that deploy/Dockerfile builds. Required.
  repository: ""
  # The chart's appVersion unless set.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

operator:
  enabled: true
  # One works at a time; others stand by.
  replicas: 1
  # Objects in these namespaces may use the operator's own credentials, and any Provider.
  # They may also write Secrets in any namespace.
  trustedNamespaces: []
  driftInterval: 10m
  # For IRSA: {eks.amazonaws.com/role-arn: ROLE_ARN}. EKS Pod Identity needs none.
  serviceAccountAnnotations: {}
  # The operator's own credentials and endpoints, as a container's env and envFrom.
  env: []
  envFrom: []
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []

kubevela:
  # Install the ComponentDefinitions. KubeVela must be installed already.
  enabled: false
  namespace: vela-system

server:
  enabled: false
  replicas: 1
  # A Secret with BILLET_DB (a postgres:// URL) and BILLET_ADMIN_TOKEN. Required.
  secret: ""
  # A ConfigMap with mtconfig.json and node-mtshapes.json. Required.
  siteConfigMap: ""
  # "sim" stands in for all hardware. Empty means the drivers that the site's files describe.
  driver: ""
  # A PersistentVolumeClaim for the key that the server makes, shared by all replicas. Required, unless driver is "sim".
  secretsClaim: ""
  # A kubernetes.io/tls Secret. Without one, tokens cross the cluster's network in clear.
  tlsSecret: ""
  # Keys and certificates that the site's files name, as a pod's volumes and volumeMounts.
  volumes: []
  volumeMounts: []
  env: []
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
