"""What an index holds, from its manifest alone."""

from collections.abc import Mapping
from typing import Any

from retriever.encoders.stored import StoredEncoder
from retriever.store import Manifest
from retriever.store.manifest import FORMAT_VERSION
from retriever.wording import counted


def contents(about: Mapping[str, Any]) -> str:
    counts = {"concept": about["concepts"], "synonym": about["entries"]["synonym"], "example": about["examples_used"]}
    return ", ".join(counted(count, noun) for noun, count in counts.items())


def summarize(manifest: Manifest) -> dict[str, Any]:
    """Check every file against its checksum, and describe the index."""
    manifest.part("catalog")
    for part in manifest.parts.values():
        part.check(thorough=True)
    stored, ann = StoredEncoder.of(manifest), manifest.parts.get("ann")
    encoder = {key: stored.weights.settings[key] for key in ("name", "pooling", "prefix", "dimension", "max_tokens")}
    return {
        "path": str(manifest.root),
        "format_version": FORMAT_VERSION,
        **{key: value for key, value in manifest.about.items() if key != "details"},
        "encoder": encoder | {"backend": "onnx" if stored.onnx else "torch"},
        "training": [{key: value for key, value in stage.items() if key != "learned"} for stage in stored.stages],
        "search": {"kind": "ann", **ann.settings} if ann else {"kind": "exact"},
        "bytes": sum(file["bytes"] for part in manifest.parts.values() for file in part.files.values()),
    }


def summary_lines(summary: Mapping[str, Any]) -> dict[str, str]:
    ontology, encoder, search = summary["ontology"], summary["encoder"], summary["search"]
    prefix = f", prefix {encoder['prefix']!r}" if encoder["prefix"] else ""
    files = [f"{file['file'] or 'given in Python'} ({counted(file['rows'], 'row')})" for file in summary["examples"]]
    return {
        "index": summary["path"],
        "ontology": " ".join(filter(None, (ontology["name"], ontology["release"], f"({ontology['format']})"))),
        "contents": contents(summary),
        "examples": f"{', '.join(files)}; their text is in the index" if files else "none",
        "encoder": f"{encoder['name']}, {encoder['pooling']} pooling{prefix}, {encoder['dimension']} dimensions, "
        f"on {encoder['backend']}",
        "training": "; ".join(map(_stage_line, summary["training"])) or "none",
        "search": f"{search['kind']} over {sum(summary['entries'].values()):,} entries"
        + (f" ({search['layout']}, {search['probes']} probes)" if "layout" in search else ""),
        "ranking": "cosine, with no confidence: every answer is for review",
        "built": f"{summary['created']}, format version {summary['format_version']}",
        "files": f"{summary['bytes'] / 1e6:,.0f} MB, all checksums match",
    }


def _stage_line(stage: Mapping[str, Any]) -> str:
    data = [file["file"] for file in stage["examples"]] or [origin["name"] for origin in stage["ontologies"]]
    line = f"{stage['stage'].upper()} on {', '.join(data)}"
    if not stage["kept"]:
        line += " (undone)"
    elif best := stage["best"]:
        line += f" (held-out accuracy {stage['start']['overall']['accuracy']:.1%} to {best['overall']['accuracy']:.1%})"
    return line
