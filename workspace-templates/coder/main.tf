# Push it twice, so that builders and reviewers can have their own sizes and permissions:
#   coder templates push openflows-forge --directory .
#   coder templates push openflows-sentinel --directory .

terraform {
  required_providers {
    coder  = { source = "coder/coder" }
    docker = { source = "kreuzwerker/docker" }
  }
}

variable "image" {
  description = "Built from the Dockerfile in the folder beside this one."
  type        = string
  default     = "openflows-workspace"
}

variable "memory_mb" {
  type    = number
  default = 8192
}

data "coder_provisioner" "this" {}
data "coder_workspace" "this" {}

# It asks for no external auth and no AI Gateway key. The worker holds those.
resource "coder_agent" "main" {
  os            = "linux"
  arch          = data.coder_provisioner.this.arch
  api_key_scope = "no_user_data"
}

resource "docker_container" "workspace" {
  count      = data.coder_workspace.this.start_count
  name       = "coder-${data.coder_workspace.this.id}"
  image      = var.image
  entrypoint = ["sh", "-c", coder_agent.main.init_script]
  env        = ["CODER_AGENT_TOKEN=${coder_agent.main.token}"]
  init       = true

  memory      = var.memory_mb
  memory_swap = var.memory_mb

  # Only Coder's agent and bubblewrap have these. bubblewrap needs them to build each command's
  # sandbox, in which the command runs as another user, with no capabilities and no network.
  capabilities {
    add = ["SYS_ADMIN", "NET_ADMIN"]
  }
  security_opts = ["apparmor=unconfined", "seccomp=unconfined"]
}
