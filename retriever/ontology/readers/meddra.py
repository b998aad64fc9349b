"""Read a MedDRA ASCII release: PTs are the answers, LLTs their synonyms, and HLTs, HLGTs and SOCs their groups."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.tables import Text, load_source, read_text
from retriever.ontology.concept import Concept, Origin, Synonym
from retriever.ontology.readers.options import ReaderOptions
from retriever.ontology.readers.terms import ParsedOntology
from retriever.runtime.messages import counted, listed

logger = logging.getLogger(__name__)

TERMS = "pt.asc"
JAPANESE_TERMS = "pt_j.asc"
# The fields that a line must have for us to read it. mdhier.asc repeats all that the other hierarchy files say.
_REQUIRED = {"pt.asc": 4, "llt.asc": 10, "mdhier.asc": 12}
_RELEASE = "meddra_release.asc"
# Each line of MedDRA/J's own files starts with a code and its Japanese name, and an LLT's goes on with its currency.
# These are the names that each file replaces: the English file, and there the fields of the code and of the name.
_JAPANESE = {
    JAPANESE_TERMS: ("pt.asc", 0, 1),
    "llt_j.asc": ("llt.asc", 0, 1),
    "hlt_j.asc": ("mdhier.asc", 1, 5),
    "hlgt_j.asc": ("mdhier.asc", 2, 6),
    "soc_j.asc": ("mdhier.asc", 3, 7),
}
_PATH_COLUMNS = ("hlt_code", "hlt_name", "hlgt_code", "hlgt_name", "soc_code", "soc_name")

Lines = list[tuple[int, list[str]]]


def read_meddra(paths: Mapping[str, Member], options: ReaderOptions) -> ParsedOntology:
    """Read a MedDRA release. `paths` maps the names of its files, in lower case, to the files."""
    home, encoding = Path(paths[TERMS].name).parent, options.table.encoding
    japanese = _JAPANESE if JAPANESE_TERMS in paths and _wants_japanese(home, options.languages) else {}
    if missing := [name for name in (*_REQUIRED, *japanese) if name not in paths]:
        raise RetrieverError(f"{home} is not a whole MedDRA release: it lacks {listed(missing)}.")
    texts = {name: read_text(paths[name], encoding) for name in (*_REQUIRED, _RELEASE) if name in paths}
    lines = {name: _lines(texts[name], fields) for name, fields in _REQUIRED.items()}
    for name, (english, code_at, name_at) in japanese.items():
        texts[name] = _read_japanese(paths[name], encoding)
        _translate(lines[english], code_at, name_at, texts[name], has_currency=english == "llt.asc")
    release = texts[_RELEASE].content.partition("$")[0].strip() if _RELEASE in texts else ""
    if not release:
        logger.warning("%s has no %s, so results will not name their release.", home, _RELEASE)

    pt_codes = {fields[0] for _, fields in lines["pt.asc"]}
    llts: dict[str, list[Synonym]] = defaultdict(list)
    for number, fields in lines["llt.asc"]:
        _check_pt(fields[2], pt_codes, texts["llt.asc"], number)
        current = _is_current(fields[9], texts["llt.asc"], number)
        llts[fields[2]].append(Synonym(fields[1], code=fields[0], current=current))
    routes: dict[str, list[list[str]]] = defaultdict(list)
    for number, fields in lines["mdhier.asc"]:
        _check_pt(fields[0], pt_codes, texts["mdhier.asc"], number)
        routes[fields[0]].append(fields)
    paths_up = {
        fields[0]: path for _, fields in lines["pt.asc"] if (path := _primary_path(routes[fields[0]], fields[3]))
    }
    for name, what, found in (("llt.asc", "LLT", llts), ("mdhier.asc", "primary path", paths_up)):
        if missing := sorted(pt_codes - found.keys()):
            raise RetrieverError(
                f"{texts[name].name} has no {what} for {counted(len(missing), 'PT')} ({listed(missing)}). "
                "The file is cut short or from another release; unpack the release again."
            )

    concepts = [
        Concept(
            code,
            name,
            synonyms=tuple(sorted(llts[code], key=lambda llt: llt.code)),
            parents=tuple(sorted({route[1] for route in routes[code]})),
            details={**paths_up[code], "meddra_version": release},
        )
        for _, (code, name, *_) in lines["pt.asc"]
    ]
    digest = hashlib.sha256("".join(text.digest for text in texts.values()).encode()).hexdigest()
    return ParsedOntology(concepts, Origin("MedDRA", release, "meddra", digest), _groups(lines["mdhier.asc"]))


def _wants_japanese(home: Path, languages: Sequence[str]) -> bool:
    """Tell which of MedDRA/J's two languages was chosen. If none was, say that the Japanese is passed over."""
    if not languages:
        logger.warning("%s is MedDRA/J, and is read in English. For its Japanese names, give --language ja.", home)
    chosen = {language.lower() for language in languages}
    if chosen <= {"en", "eng", "english"}:
        return False
    if chosen <= {"ja", "jpn", "japanese"}:
        return True
    raise RetrieverError(f"{home} is MedDRA/J, whose index has one --language: ja or en.")


def _read_japanese(member: Member, encoding: str | None) -> Text:
    """Read one of MedDRA/J's own files, which are in CP932 unless they were saved again as UTF-8."""
    source = load_source(member)
    is_utf8 = source.data.decode(errors="ignore").encode() == source.data
    return read_text(source, encoding or ("utf-8" if is_utf8 else "cp932"))


def _translate(lines: Lines, code_at: int, name_at: int, japanese: Text, *, has_currency: bool) -> None:
    """Put Japanese names into `lines`. An LLT stays current only if its Japanese name is current too."""
    by_code = {fields[0]: (number, fields) for number, fields in _lines(japanese, 2 + has_currency)}
    for _, fields in lines:
        if fields[code_at] not in by_code:
            raise RetrieverError(f"{japanese.name} has no line for {fields[code_at]}. Are the files of one release?")
        number, own = by_code[fields[code_at]]
        fields[name_at] = own[1]
        if has_currency and not _is_current(own[2], japanese, number):
            fields[9] = "N"


def _is_current(currency: str, text: Text, number: int) -> bool:
    if currency.upper() not in ("Y", "N"):
        raise RetrieverError(f"{text.name}, line {number}: currency is {currency!r}, not Y or N.")
    return currency.upper() == "Y"


def _lines(text: Text, needed: int) -> Lines:
    """Split a file into numbered lines of fields. Each line must have at least `needed` fields."""
    lines = []
    for number, line in enumerate(text.content.split("\n"), 1):
        if line.strip():
            fields = [field.strip() for field in line.split("$")]
            if len(fields) < needed or not all(fields[:2]):
                raise RetrieverError(
                    f"{text.name}, line {number}: expected a code, a name and at least {needed} fields separated by "
                    "'$'. The file is cut short or was edited; unpack the release again."
                )
            lines.append((number, fields))
    return lines


def _check_pt(code: str, known: set[str], text: Text, number: int) -> None:
    if code not in known:
        raise RetrieverError(f"{text.name}, line {number}: PT {code} is not in pt.asc. Are the files of one release?")


def _primary_path(routes: list[list[str]], primary_soc: str) -> dict[str, str]:
    """Give the codes and names of a PT's primary HLT, HLGT and SOC, from its lines in mdhier.asc."""
    primary = [r for r in routes if r[11].upper() == "Y"] or [r for r in routes if r[3] == primary_soc]
    if not primary:
        return {}
    _, hlt, hlgt, soc, _, hlt_name, hlgt_name, soc_name, *_ = min(primary)
    return dict(zip(_PATH_COLUMNS, (hlt, hlt_name, hlgt, hlgt_name, soc, soc_name), strict=True))


def _groups(lines: Lines) -> list[Concept]:
    """Make a group of each HLT, HLGT and SOC in the lines of mdhier.asc."""
    names: dict[str, str] = {}
    parents: dict[str, set[str]] = defaultdict(set)
    for _, fields in lines:
        hlt, hlgt, soc = fields[1:4]
        names.update(zip(fields[1:4], fields[5:8], strict=True))
        parents[hlt].add(hlgt)
        parents[hlgt].add(soc)
    return [Concept(code, name, parents=tuple(sorted(parents[code]))) for code, name in names.items()]
