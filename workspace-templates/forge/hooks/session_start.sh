#!/bin/sh
# Tells the agent its dispatch, how its step ends, and where the contract is.
exec /opt/openflows/bin/openflows-harness hook session_start
