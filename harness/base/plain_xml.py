"""Parse XML that somebody else wrote, so that it cannot grow as it is read."""

from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser


def parse_plain_xml(text: str) -> Element:
    """Return its root, with no namespace in any tag. Raises ParseError or DefusedXmlException."""
    parser = DefusedXMLParser(target=TreeBuilder())  # the default one's trees recurse
    # As with an entity, one long default would be copied into every element.
    parser.parser.AttlistDeclHandler = _refuse_defaults
    parser.feed(text)
    root: Element = parser.close()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _refuse_defaults(*_: object) -> NoReturn:
    raise DefusedXmlException
