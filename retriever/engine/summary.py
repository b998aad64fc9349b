"""What an index holds, from its manifest alone."""

import math
from collections.abc import Mapping
from typing import Any

from retriever.encoders.stored import STATIC, StoredModel
from retriever.heads.stored import describe
from retriever.io.store import Manifest
from retriever.io.store.manifest import FORMAT_VERSION
from retriever.ranking.calibration import DEFAULT_PRECISION
from retriever.ranking.ranker import FAST_PART, PART, Ranker
from retriever.runtime.messages import counted

_LONG = ("learned", "held_out")
_PRECISIONS = (0.9, DEFAULT_PRECISION, 0.99)


def contents_line(about: Mapping[str, Any]) -> str:
    """The numbers of concepts, synonyms, examples, phrases and approved terms, in words."""
    counts = {"concept": about["concepts"], "synonym": about["entries"]["synonym"], "example": about["examples_used"]}
    phrases = {"lexicon phrase": about["lexicon"]["phrases"]} if about.get("lexicon") else {}
    approved = {"approved term": about["approved"]} if about.get("approved") else {}
    return ", ".join(counted(count, noun) for noun, count in (counts | phrases | approved).items())


def summarize(manifest: Manifest) -> dict[str, Any]:
    """Check every file against its checksum, and describe the index."""
    manifest.part("catalog")
    for part in manifest.parts.values():
        part.check(thorough=True)
    stored, ann = StoredModel.of(manifest), manifest.part("terms").settings.get("ann")
    encoder = {
        key: stored.weights.settings.get(key) for key in ("name", "pooling", "prefix", "dimension", "max_tokens")
    }
    backend = "numpy" if stored.is_static else "onnx" if stored.onnx else "torch"
    return {
        "path": str(manifest.root),
        "format_version": FORMAT_VERSION,
        "lexicon": None,  # An index from before lexicons does not say so.
        **{key: value for key, value in manifest.about.items() if key != "details"},
        "head": describe(stored.head),
        "encoder": None if stored.generates else encoder | {"backend": backend, "dtype": stored.dtype},
        "training": [{key: value for key, value in stage.items() if key not in _LONG} for stage in stored.stages],
        "ranker": describe_ranker(Ranker.open(manifest.part(PART))),
        "fast": _describe_fast_mode(manifest),
        "search": {"kind": "ann", **ann} if ann else {"kind": "exact"},
        "bytes": sum(file["bytes"] for part in manifest.parts.values() for file in part.files.values()),
    }


def _describe_fast_mode(manifest: Manifest) -> dict[str, Any] | None:
    if STATIC not in manifest.parts:
        return None
    return {**manifest.part(STATIC).settings, "ranker": describe_ranker(Ranker.open(manifest.part(FAST_PART)))}


def summary_lines(summary: Mapping[str, Any]) -> dict[str, str]:
    """A summary as the labelled lines that `info` prints."""
    ontology, head, search = summary["ontology"], summary["head"], summary["search"]
    files = [f"{file['file'] or 'given in Python'} ({counted(file['rows'], 'row')})" for file in summary["examples"]]
    files += [f"{summary[kind]:,} {kind} since" for kind in ("added", "withdrawn") if summary[kind]]
    lines = {
        "index": summary["path"],
        "ontology": " ".join(filter(None, (ontology["name"], ontology["release"], f"({ontology['format']})"))),
        "contents": contents_line(summary),
        "examples": f"{', '.join(files)}; their text is in the index" if files else "none",
        "lexicon": _lexicon_line(summary["lexicon"]),
        "head": head["kind"]
        + (
            f": {head['name']}, {head['beams']} beams, {'un' * head['unconstrained']}constrained"
            if "beams" in head
            else ""
        ),
        "encoder": _encoder_line(summary["encoder"]),
        "training": "; ".join(map(_stage_line, summary["training"])) or "none",
        "search": f"{search['kind']} over {sum(summary['entries'].values()):,} entries"
        + (_ann_line(search) if "layout" in search else ""),
        "ranker": f"fitted on {summary['ranker']['fitted']}",
        "confidence": f"calibrated on {summary['ranker']['calibrated']}",
        "auto": auto_line(summary["ranker"]),
        "fast mode": _fast_line(summary),
        "built": f"{summary['created']}, format version {summary['format_version']}",
        "files": f"{summary['bytes'] / 1e6:,.0f} MB, all checksums match",
    }
    unused = ("head",) if head["kind"] == "contrastive" else ("search", "ranker", "lexicon", "fast mode")
    return {label: line for label, line in lines.items() if label not in unused}


def _lexicon_line(lexicon: Mapping[str, Any] | None) -> str:
    if lexicon is None:
        return "none"
    return (
        f"{', '.join(lexicon['sources'])}: {lexicon['linked_rows']:,} of {counted(lexicon['rows'], 'row')} linked and "
        f"{lexicon['broader_rows']:,} under a broader concept, for {counted(lexicon['concepts'], 'concept')}; "
        f"{counted(lexicon['abbreviations'], 'abbreviation')}; {counted(lexicon['word_sets'], 'set')} of words"
    )


def _fast_line(summary: Mapping[str, Any]) -> str:
    if fast := summary["fast"]:
        return f"a static encoder of {fast['dimension']} dimensions; auto: {auto_line(fast['ranker'])}"
    is_static = summary["encoder"] and summary["encoder"]["backend"] == "numpy"
    return "always, since the encoder is static" if is_static else "none; build the index again to get it"


def _ann_line(search: Mapping[str, Any]) -> str:
    measured = search.get("recall", {})  # A folder that was built without tuning has none.
    recalls = (f"; recall@1 {found['at_1']:.3f} on {found['n']:,} {name}" for name, found in measured.items())
    return f" ({search['layout']}, {search['probes']} probes{''.join(recalls)})"


def _encoder_line(encoder: Mapping[str, Any] | None) -> str:
    if encoder is None:
        return "none"
    prefix = f", prefix {encoder['prefix']!r}" if encoder["prefix"] else ""
    size = f"{encoder['dimension']} dimensions"
    return (
        f"{encoder['name']}, {encoder['pooling']} pooling{prefix}, {size}, {encoder['dtype']} on {encoder['backend']}"
    )


def describe_ranker(ranker: Ranker) -> dict[str, Any]:
    """What the ranker rests on, and at some precisions its rule for `auto` with the held-out share that met it."""
    rules = []
    for precision in _PRECISIONS:
        threshold = ranker.threshold(precision)
        rule: dict[str, Any] = {"precision": precision, "rule": "exact" if threshold is None else "nothing"}
        if ranker.record and threshold is not None and threshold < math.inf:
            rule |= {"rule": "threshold", "threshold": threshold, "coverage": ranker.record.coverage(threshold)}
        rules.append(rule)
    return {**ranker.basis, "auto": rules, "weights": dict(ranker.model.weights)}


def auto_line(ranker: Mapping[str, Any]) -> str:
    """The rule for `auto` in words, from what `describe_ranker` returns."""
    if all(rule["rule"] == "exact" for rule in ranker["auto"]):
        return "only unambiguous exact matches, since too few coded texts were held out to set a threshold"

    def worded(rule: Mapping[str, Any]) -> str:
        if rule["rule"] == "threshold":
            return f"from confidence {rule['threshold']:.2f} ({rule['coverage']:.0%} of held-out texts)"
        return "only exact matches"

    return "; ".join(f"at precision {rule['precision']}, {worded(rule)}" for rule in ranker["auto"])


def _stage_line(stage: Mapping[str, Any]) -> str:
    data = [file["file"] for file in stage["examples"]] or [origin["name"] for origin in stage["ontologies"]]
    line = f"{stage['stage'].upper()} on {', '.join(data)}"
    if not stage["kept"]:
        line += " (undone)"
    elif best := stage["best"]:
        line += f" (held-out accuracy {stage['start']['overall']['accuracy']:.1%} to {best['overall']['accuracy']:.1%})"
    return line
