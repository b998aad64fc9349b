"""Read a label in Structured Product Labeling, the XML of FDA and DailyMed."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError, parse

from retriever.align.document import Document
from retriever.align.labels import GUIDE, INSERT, KINDS, UNCLASSIFIED, label_document
from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.streams import text_stream
from retriever.io.xml import CheckedXml, declared_encoding

_HL7 = "{urn:hl7-org:v3}"
_FIELDS = {code: field for field, code, _ in KINDS}
_INLINE = {f"{_HL7}{tag}" for tag in ("content", "linkHtml", "sub", "sup")}
# An excerpt holds the Highlights, which repeat the section. The others describe products and pictures.
_NOT_PROSE = {f"{_HL7}{tag}" for tag in ("excerpt", "subject", "observationMedia")}


def read_spl(member: Member, head: str, encoding: str | None) -> Document:
    """Read one label. `head`, the start of the file, may declare its encoding."""
    with text_stream(member, encoding or declared_encoding(head)) as stream:
        try:
            root = parse(CheckedXml(member.name, stream)).getroot()
        except ParseError as error:
            raise RetrieverError(f"{member.name} is broken XML: {error}.") from error
    body = root.find(f"{_HL7}component/{_HL7}structuredBody")
    if root.tag != f"{_HL7}document" or body is None:
        raise RetrieverError(f"{member.name} is XML but not an SPL label: it has no structuredBody in urn:hl7-org:v3.")
    parts = []
    for section in body.iterfind(f"{_HL7}component/{_HL7}section"):
        within = [inner for inner in section.iterfind(f".//{_HL7}section") if _field(inner) in (GUIDE, INSERT)]
        leaflets = [] if _field(section) in (GUIDE, INSERT) else within
        parts += [(_field(part), "".join(_words(part))) for part in (section, *leaflets)]
    holders = ("manufacturedProduct", "manufacturedMedicine", "genericMedicine")
    names = (name.text or "" for holder in holders for name in body.iterfind(f".//{_HL7}{holder}/{_HL7}name"))
    set_id = root.find(f"{_HL7}setId")
    id = set_id.get("root") if set_id is not None else None
    return label_document(id or member.path.stem, [name.strip() for name in names if name.strip()], parts)


def _field(section: Element) -> str:
    """openFDA's name for the section's kind."""
    code = section.find(f"{_HL7}code")
    if code is None:
        return UNCLASSIFIED
    shown = code.get("displayName", "").lower().removesuffix(" section").replace("&", "and")
    return _FIELDS.get(code.get("code", "")) or "_".join(shown.split()) or UNCLASSIFIED


def _words(section: Element) -> Iterator[str]:
    """Yield the pieces of a section's prose in reading order, with spaces between block elements."""
    waiting: list[Element | str] = [section]  # Not recursive, as a file may nest to any depth.
    while waiting:
        if isinstance(item := waiting.pop(), str):
            yield item
        elif item.tag not in _NOT_PROSE:
            gap = "" if item.tag in _INLINE else " "
            inner = [piece for child in item for piece in (child, child.tail or "")]
            waiting += reversed([gap, item.text or "", *inner, gap])
