# A Slurm tenancy, on the server that the operator's BILLET_SERVER names. It needs a Secret in the same namespace:
#   kubectl create secret generic tenancies --from-literal=BILLET_TOKEN=...
apiVersion: billet.dev/v1
kind: Tenancy
metadata:
  name: folding
spec:
  tenant: acme
  user: research
  pub_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H replace-me
  nodes:
    - {shape: BareMetal, count: 4}
  credentialsSecretRef: {name: tenancies}
  writeConnectionSecretToRef: {name: folding-conn}
