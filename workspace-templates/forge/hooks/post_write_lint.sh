#!/bin/sh
# Formats the written file, if the repository has a formatter for it, and warns of edits outside
# the contract.
exec /opt/openflows/bin/openflows-harness hook post_write_lint
