"""Tells a review that only says "LGTM" from one that may ask for something.

The author of a pull request can only comment on it, so their requests come as comments too. In
doubt a text is a request: a needless round costs less than a merge over an objection.
"""

import re

_MAX_CHARACTERS = 400
_CLAUSE_END = re.compile(r"[.,;:!\n()\u2013\u2014]| - | and ")
_EMOJI = re.compile(
    r":(?:\+1|thumbsup|shipit|tada|rocket|heart|clap|ok_hand|white_check_mark):"
    "|[\U0001f44d\U0001f44c\U0001f44f\U0001f389\U0001f680\U0001f64f\U0001f4af\u2705\u2764]"
)
_DECORATION = re.compile("[*_\ufe0f\U0001f3fb-\U0001f3ff]")
_PRAISE = re.compile(
    r"(?:(?:this|it|that|all|overall|otherwise|very|really|still|now)(?:'s| is)? )*"
    r"(?:(?:lgtm|sgtm|\+1|ok|okay|approved?|ship it|nice|great|good|perfect|excellent|awesome|fine"
    r"|(?:look|seem|sound)(?:s|ing)? (?:good|great|fine|right|ok)|good to (?:go|merge)|works"
    r"|no (?:objections?|concerns|comments))(?: (?:to|for|by|from) me)?(?: now| overall| too)?"
    r"|(?:nice|good|great) (?:work|job|catch|fix|one)(?: (?:on|with)(?: [\w'-]+){1,5})?"
    r"|well done|(?:many )?(?:thanks|thank you|thx|ty|cheers)"
    r"(?: a lot| again| @[\w-]+| for(?: [\w'-]+){1,5})?)"
)
_RESERVATION = re.compile(r"\b(?:but|except|though|if|once|unless|please|should|nothing|not)\b")


def is_only_praise(text: str) -> bool:
    """Whether each clause of the text is a stock phrase of thanks or assent."""
    if len(text) > _MAX_CHARACTERS:
        return False
    plain = _DECORATION.sub("", _EMOJI.sub(". ok.", text.lower()))
    clauses = [" ".join(part.split()) for part in _CLAUSE_END.split(plain) if part.strip()]
    return bool(clauses) and all(map(_PRAISE.fullmatch, clauses)) and not _RESERVATION.search(plain)
