"""Read a MedDRA ASCII release: PTs are the answers, LLTs their synonyms, and HLTs, HLGTs and SOCs their groups."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from retriever.errors import RetrieverError
from retriever.io.archives import Member
from retriever.io.tables import Text, read_text
from retriever.ontology.concept import Concept, Origin, Synonym
from retriever.ontology.readers.terms import ParsedOntology
from retriever.runtime.messages import counted, listed

logger = logging.getLogger(__name__)

TERMS = "pt.asc"
# The fields that a line must have for us to read it. mdhier.asc repeats all that the other hierarchy files say.
_REQUIRED = {"pt.asc": 4, "llt.asc": 10, "mdhier.asc": 12}
_RELEASE = "meddra_release.asc"
_PATH_COLUMNS = ("hlt_code", "hlt_name", "hlgt_code", "hlgt_name", "soc_code", "soc_name")

Lines = list[tuple[int, list[str]]]


def read_meddra(paths: Mapping[str, Member], encoding: str | None) -> ParsedOntology:
    """Read a MedDRA release. `paths` maps the names of its files, in lower case, to the files."""
    home = Path(paths[TERMS].name).parent
    if missing := [name for name in _REQUIRED if name not in paths]:
        raise RetrieverError(f"{home} is not a whole MedDRA release: it lacks {listed(missing)}.")
    texts = {name: read_text(paths[name], encoding) for name in (*_REQUIRED, _RELEASE) if name in paths}
    lines = {name: _lines(texts[name], fields) for name, fields in _REQUIRED.items()}
    release = texts[_RELEASE].content.partition("$")[0].strip() if _RELEASE in texts else ""
    if not release:
        logger.warning("%s has no %s, so results will not name their release.", home, _RELEASE)

    pt_codes = {fields[0] for _, fields in lines["pt.asc"]}
    llts: dict[str, list[Synonym]] = defaultdict(list)
    for number, fields in lines["llt.asc"]:
        _check_pt(fields[2], pt_codes, texts["llt.asc"], number)
        if fields[9].upper() not in ("Y", "N"):
            raise RetrieverError(f"{texts['llt.asc'].name}, line {number}: currency is {fields[9]!r}, not Y or N.")
        llts[fields[2]].append(Synonym(fields[1], code=fields[0], current=fields[9].upper() == "Y"))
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
