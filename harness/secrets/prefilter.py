"""Spare the scanner's start for plain text that none of its rules can match.

A test generates matches from the pattern of every rule that the scanner ships, and requires that
each passes. So after an upgrade of the scanner, it names the rules that need a keyword here.
"""

import re

_PREFILTER_MAX_BYTES = 256 << 10  # beyond that, the scanner is the quicker of the two
# What the scanner unpacks or decodes first: binary formats, UTF-16 and UTF-32, PDF, and Base64.
_ENCODED = r"[\x00-\x08\x0e-\x1f\xfe\xff]|%pdf|[\w+/=-]{32}"
_TOKEN = r"[a-z0-9]{16}|[\w+/=.~\\%-]{32}"
# For the rules whose secret can be shorter than that, or broken up by other characters.
_KEYWORDS = r"""
    ://\S*@ | -----begin | curl | password | secret | token | \d\|[\w-]{27}
  | airtable | apollo | contribsys | dropbox | linked[_-]?in | pagerduty | sumo
  | aact_ | api_live | bsa | dvc_ | eaaa | endr\+ | flwseck | flyv1 | gl\w{2,4}- | gr1348941
  | incoming\+ | lip_ | mid-(server|client) | pina_ | polar_ | prf_
  | [rs]k[_-](car|live|or|prod|test) | sq0atp | tskey | tss_ | vtwn_ | xapp- | xox | zxlk
"""
_CANDIDATE = re.compile(f"{_ENCODED}|{_TOKEN}|{_KEYWORDS}".encode(), re.IGNORECASE | re.VERBOSE)


def may_contain_secret(content: bytes) -> bool:
    return len(content) > _PREFILTER_MAX_BYTES or bool(_CANDIDATE.search(content))
