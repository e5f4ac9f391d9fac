"""Findings that need no test run. Most only advise; the unmistakable ones ask a person."""
