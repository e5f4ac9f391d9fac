#!/bin/sh
# Refuses a subagent's task that would change files outside the contract.
# Status 2 stops the tool, so any failure to get an answer stops it too.
/opt/openflows/bin/openflows-harness hook pre_task_guard || exit 2
