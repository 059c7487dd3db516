variable "count_text" {
  type    = number
  default = "4"
}

variable "untyped" {
  default = "none"
}

variable "shapes" {
  type    = set(string)
  default = ["none"]
}

variable "sizes" {
  type = map(object({
    cpus = optional(number, 2)
    disk = optional(object({ gb = optional(number, 64) }), {})
    note = optional(string)
  }))
  default = { head = { cpus = "4" }, login = {} }
}

variable "fallback" {
  type     = list(string)
  nullable = false
  default  = ["kept"]
}

locals {
  twice = 2 * local.once
  once  = var.count_text + 1
  racks = [{ name = "a", nodes = [1, 2] }, { name = "b", nodes = [3] }]

  plain = <<EOT
  one
    two ${local.once}
EOT

  flush = <<-EOT
    one
      two
    %{ for rack in local.racks ~}
    ${rack.name}
    %{ endfor ~}
  EOT
}
