"""Parse a JUnit report's XML. Many runners copy into it characters that XML does not allow."""

import re
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_REFERENCE = re.compile(r"&#(?:x([0-9a-fA-F]{1,4})|([0-9]{1,5}));")
# Its escape character was replaced here, or by pytest.
_COLOUR = re.compile(r"(?:\ufffd|#x1B)\[[0-9;]*m")


def parse_xml(text: str) -> Element:
    # Replaced and not removed, which could join the text on either side into markup.
    allowed = _REFERENCE.sub(_replace_if_forbidden, _FORBIDDEN.sub("\ufffd", text.lstrip()))
    try:
        root = fromstring(allowed)
    except DefusedXmlException as error:
        raise ValueError("it declares XML entities, which are not read") from error
    except ParseError as error:
        raise ValueError(f"it is not well-formed XML ({str(error)[:200]})") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # whatever its namespace
    if root.tag not in ("testsuites", "testsuite"):
        raise ValueError("it is not JUnit XML")
    return root


def read_attribute(element: Element, name: str) -> str:
    return _COLOUR.sub("", element.get(name, "")).strip()


def read_message(element: Element) -> str:
    return _COLOUR.sub("", element.text or "").strip() or read_attribute(element, "message")


def read_count(element: Element, name: str) -> int | None:
    value = element.get(name, "").strip()
    return int(value) if re.fullmatch(r"[0-9]{1,18}", value) else None


def _replace_if_forbidden(reference: re.Match[str]) -> str:
    code = int(reference[1], 16) if reference[1] else int(reference[2])
    return "\ufffd" if _FORBIDDEN.match(chr(code)) else reference[0]
