"""A repository cloned inside a sandbox: setup, services, snapshots and caches."""
