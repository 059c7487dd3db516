# A tenancy as a manifest. The site fixes the five VMs, so they need no mention.
#
#   billet apply --sandbox -f examples/tenancy/tenancy.yaml
apiVersion: billet.dev/v1
kind: Tenancy
metadata:
  name: genomics
spec:
  tenant: acme
  description: Sequence alignment
  user: research
  pub_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H replace-me
  nodes:
    - {shape: BareMetal, count: 6}
    - {shape: GPU, count: 1}
