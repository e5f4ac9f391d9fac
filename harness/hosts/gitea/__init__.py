"""Gitea as a code host."""

from harness.hosts.gitea.adapter import GiteaApi

__all__ = ["GiteaApi"]
