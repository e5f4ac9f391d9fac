"""Pack up a workspace's unfinished work, and put it back in another.

`save`, `restore` and `plumbing` run inside the sandbox, as a package of their own. So they import
only each other and the standard library, of any Python 3.8 or later. `client` is the worker's side.

A snapshot is a git commit that no branch names. Its tree holds only the files that differ from
HEAD, so its cost does not grow with the repository. Its message is a `SnapshotManifest`. Its first
parent holds the files from outside the work tree, and the others keep the agent's commits and the
previous snapshot reachable, so git packs only what is new.
"""
