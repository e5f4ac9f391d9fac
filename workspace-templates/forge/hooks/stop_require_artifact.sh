#!/bin/sh
# Keeps the agent going until its step has its artifact. Only a refusal does that, never a failure
# of the hook itself, and the worker refuses only a few times.
said=$(/opt/openflows/bin/openflows-harness hook stop_require_artifact 2>&1) && exit 0
case $said in
    "The step is not finished"*) echo "$said" >&2; exit 2 ;;
esac
