#!/bin/sh
# Passes on what a maintainer has said since the agent's last tool use.
exec /opt/openflows/bin/openflows-harness hook post_tool_guidance
