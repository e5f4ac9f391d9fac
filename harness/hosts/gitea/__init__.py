"""Gitea as a code host."""

from harness.hosts.gitea.api import GiteaApi

__all__ = ["GiteaApi"]
