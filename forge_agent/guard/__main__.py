"""The process that `aside.ask` starts."""

from forge_agent.guard.aside import answer
from forge_agent.guard.rules import first_broken

if __name__ == "__main__":
    answer(first_broken)
