"""Code hosts: where a tenant's branches and pull requests live."""
