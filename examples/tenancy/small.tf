# Four compute nodes, with everything written out.
#
#   billet apply --sandbox -f examples/tenancy/small.tf --tenant acme --name lab

provider "cw" {
  scheduler  = "slurm"
  management = "full"
  user       = "root"
  pub_key    = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H replace-me"
}

resource "cw_bare_metal_node" "compute" {
  shape = "BareMetal"
  role  = "compute"
  count = 4
}

# The sizes of the five VMs are those in the site's mtconfig.json.

resource "cw_vm_node" "head" {
  role       = "head"
  vcpus      = 4
  ram_gb     = 8
  storage_gb = 128
}

resource "cw_vm_node" "login" {
  role       = "login"
  vcpus      = 4
  ram_gb     = 8
  storage_gb = 128
}

resource "cw_vm_node" "slurm" {
  role       = "slurm"
  vcpus      = 4
  ram_gb     = 8
  storage_gb = 64
}

resource "cw_vm_node" "gateway" {
  role       = "gateway"
  vcpus      = 2
  ram_gb     = 4
  storage_gb = 32
}

resource "cw_vm_node" "sensu" {
  role       = "sensu"
  vcpus      = 2
  ram_gb     = 4
  storage_gb = 64
}
