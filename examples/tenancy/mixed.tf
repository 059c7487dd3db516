# CPU and GPU nodes together, sized by variables.
#
#   billet apply --sandbox -f examples/tenancy/mixed.tf --tenant acme --name training --var gpu_nodes=3

terraform {
  required_version = ">= 1.11"
}

variable "pub_key" {
  description = "The customer's SSH public key."
  type        = string
  default     = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIBcKGyh3WLyChULQZjboPiWxCYZJlGrlmYcNj9nP468H replace-me"
}

variable "gpu_nodes" {
  type    = number
  default = 2

  validation {
    condition     = var.gpu_nodes <= 8
    error_message = "One customer may have at most 8 GPU nodes."
  }
}

locals {
  # Two CPU nodes prepare data for each GPU node.
  cpu_nodes = max(2, 2 * var.gpu_nodes)

  vms = {
    head    = { vcpus = 4, ram_gb = 8, storage_gb = 128 }
    login   = { vcpus = 4, ram_gb = 8, storage_gb = 128 }
    slurm   = { vcpus = 4, ram_gb = 8, storage_gb = 64 }
    gateway = { vcpus = 2, ram_gb = 4, storage_gb = 32 }
    sensu   = { vcpus = 2, ram_gb = 4, storage_gb = 64 }
  }
}

provider "cw" {
  scheduler  = "slurm"
  management = "full"
  user       = "research"
  pub_key    = var.pub_key
}

resource "cw_vm_node" "infrastructure" {
  for_each = local.vms

  role       = each.key
  vcpus      = each.value.vcpus
  ram_gb     = each.value.ram_gb
  storage_gb = each.value.storage_gb
}

resource "cw_bare_metal_node" "compute" {
  count = local.cpu_nodes + var.gpu_nodes

  role  = "compute"
  shape = count.index < local.cpu_nodes ? "BareMetal" : "GPU"
}
