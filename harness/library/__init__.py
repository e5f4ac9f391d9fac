"""All that agents are told and given: directives, personas, fragments, skills and scripts."""
