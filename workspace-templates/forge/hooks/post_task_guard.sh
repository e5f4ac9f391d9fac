#!/bin/sh
# Says what a subagent changed outside the contract, and what it left undone.
exec /opt/openflows/bin/openflows-harness hook post_task_guard
