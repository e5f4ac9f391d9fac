#!/bin/sh
# Refuses forbidden shell commands, and edits to code before the red proof.
# Status 2 stops the tool, so any failure to get an answer stops it too.
/opt/openflows/bin/openflows-harness hook pre_bash_guard || exit 2
