"""A tenant: one repository, and the namespace of its tickets."""

from harness.records.base import Record


class Tenant(Record):
    name: str
    path: str
    base: str  # the branch that its tickets merge into
    host: str = ""  # a local path stays on the machine that has it
    config: str = ""  # stands in where the base has no openflows.toml
