"""The process that `limited_process.run` starts."""

from forge_agent.guard.limited_process import serve
from forge_agent.guard.rules import find_broken_rule

if __name__ == "__main__":
    serve(find_broken_rule)
