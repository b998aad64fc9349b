"""What a user can see of the files in the current folder, and of the public interface, as plain data.

pin.py runs this with a release's code and test_released.py with today's, so it uses public interfaces only.
"""

import dataclasses
import inspect
import json
from functools import partial
from pathlib import Path

import click
from click.testing import CliRunner
from serving import Service

import retriever
from retriever import Normalizer, Ontology, RetrieverError
from retriever.cli import main

# Names that are given as text or through **options, and so appear in no signature.
RECIPE_SETTINGS = """
    head=contrastive model=x pooling=mean sampler=triplet negatives=mined negatives_per_anchor=1 parents=0.5
    ft_fellows=0.5 noise=0.2 loss=infonce miner=none temperature=0.07 alpha=2 beta=50 op_epochs=2 ft_epochs=4
    ft_epochs_after_op=0 op_batch_size=64 ft_batch_size=32 learning_rate=0.01 warmup=0.06 warmup_steps=0 decay=linear
    weight_decay=0.01 clip=1 op_blend=0.3 ft_blend=0.3 max_tokens=64 dropout=false freeze_words=true dtype=auto
    validation=0.1 patience=3 seed=0 epochs=1 batch_size=8 blend=0 head=classifier,init=names head=generative,beams=10
    head=generative,unconstrained=true
"""
SUMMARIZER_SETTINGS = """
    embedding=64 hidden=128 attention=32 vocabulary=3000 min_groups=3 max_source=200 max_target=100 init=torch
    dropout=0.1 optimizer=adamw learning_rate=0.01 decay=linear clip=2 dtype=auto batch_size=8 epochs=6
    coverage_epochs=0 coverage_weight=1 patience=3 beams=4 min_draft=35 max_draft=100 no_repeat=3 validation=0.1
    test=0.15 near_identical=0.4 seed=0
"""
ONTOLOGY_OPTIONS = """
    vocabularies domains classes languages semantic_types id_column name_column synonym_column parent_column
    list_separator
"""


def invoke(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def run(*arguments):
    result = invoke(*arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def rows(*arguments):
    return [json.loads(line) for line in run(*arguments, "--format", "jsonl").splitlines()]


def index_answers(folder, *option_sets):
    """What `info` says of an index, and its results for the stored texts with each set of options."""
    normalizer, texts = Normalizer.load(folder), json.loads(Path("texts.json").read_bytes())[folder]
    seen = {"info": json.loads(run("info", folder, "--json")) | {"path": folder}}
    for options in option_sets:
        seen[json.dumps(options)] = list(map(dataclasses.asdict, normalizer.normalize(texts, **options)))
    return seen


def review_answers():
    """The decision log as a table, and what the service makes of the log and its upload."""
    seen = {"decisions": rows("decisions", "decisions.sqlite")}
    seen["history"] = rows("decisions", "decisions.sqlite", "--history")
    with Service("--index", "meddra", "--decisions", "decisions.sqlite") as service:
        (seen["upload"],) = service.call("/files")
        home = f"/files/{seen['upload']['id']}"
        seen["status"] = service.call(home) | {"notes": None}  # The notes are prose, which may be reworded.
        seen["items"] = service.call(f"{home}/items?show=all")
        seen["download"] = list(map(json.loads, service.call(f"{home}/download?format=jsonl").splitlines()))
        seen["answers"] = [service.answer(text) for text in ("zzyzx feeling", "zzyzx feelings", "n/a", "tête lourde")]
    return seen


def summarizer_answers():
    return {
        "drafts": rows("summarize", "draft", "pairs.jsonl", "label.json", "--model", "summarizer"),
        "scores": json.loads(run("summarize", "evaluate", "--validation", "--model", "summarizer", "--json")),
    }


OBSERVERS = {
    "examples": partial(index_answers, "examples", {"top_k": 2, "split_composites": True}, {"ranker": "cosine"}),
    "int8": partial(index_answers, "int8", {}),
    "classifier": partial(index_answers, "classifier", {"top_k": 2}),
    "generative": partial(index_answers, "generative", {"top_k": 2}, {"constrained": False}),
    "review": review_answers,
    "summarizer": summarizer_answers,
}


def interface():
    """The public interface as a set of one-line facts. Only an addition leaves all of them true."""
    return {*command_facts(main, "retriever"), *setting_facts(), *python_facts(), *route_facts()}


def command_facts(command, path, parent=None):
    context = click.Context(command, parent, **command.context_settings)
    parameters = [parameter.to_info_dict() for parameter in command.get_params(context)]
    arguments = [parameter for parameter in parameters if parameter["param_type_name"] == "argument"]
    names = [(f"argument {at}", argument) for at, argument in enumerate(arguments)]
    names += [(name, p) for p in parameters if p not in arguments for name in (*p["opts"], *p["secondary_opts"])]
    yield f"{path} requires {sorted(name for name, parameter in names if parameter['required'])}"
    for name, parameter in names:
        traits = {key: parameter.get(key) for key in ("default", "nargs", "multiple", "is_flag", "envvar")}
        traits |= {key: parameter["type"].get(key) for key in ("param_type", "min", "max")}
        # An option that may be repeated can still be given once.
        for own in (traits, traits | {"multiple": False}):
            yield f"{path} {name}: {', '.join(f'{k}={v}' for k, v in own.items() if v is not None and v is not False)}"
        yield from (f"{path} {name} takes {choice}" for choice in parameter["type"].get("choices", ()))
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            yield from command_facts(command.get_command(context, name), f"{path} {name}", context)


def setting_facts():
    """A setting is known if the command gets as far as to miss its input file."""
    for command, settings in (("train", RECIPE_SETTINGS), ("summarize train", SUMMARIZER_SETTINGS)):
        for setting in settings.split():
            changes = (f"--set={change}" for change in setting.split(","))
            if "absent.csv" in invoke(*command.split(), "absent.csv", "-o", "unwritten", *changes).stderr:
                yield f"retriever {command} --set takes {setting}"
    for option in ONTOLOGY_OPTIONS.split():
        try:
            Ontology.load("absent.csv", **{option: "x"})
        except RetrieverError as error:
            if "absent.csv" in str(error):
                yield f"retriever.Ontology.load takes {option}"


def python_facts():
    from retriever import spark

    yield from signature_facts(spark.normalize, "retriever.spark.normalize")
    for name in retriever.__all__:
        exported, path = getattr(retriever, name), f"retriever.{name}"
        yield f"{path} is exported"
        if dataclasses.is_dataclass(exported):
            yield from (f"{path} has the field {field.name}" for field in dataclasses.fields(exported))
        if exported not in (Normalizer, RetrieverError):  # Users do not call these.
            yield from signature_facts(exported, path)
        for member in vars(exported):
            if not member.startswith("_") or member in ("__getitem__", "__contains__", "__iter__", "__len__"):
                yield f"{path} has {member}"
                value = getattr(exported, member)
                if inspect.isfunction(value) or inspect.ismethod(value):
                    yield from signature_facts(value, f"{path}.{member}")


def signature_facts(function, path):
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{path} requires {[p.name for p in named if p.default is p.empty]}"
    for at, parameter in enumerate(named):
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{path} takes {parameter.name}{default}"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"{path} takes {parameter.name} at position {at}"


def route_facts():
    with Service("--index", "meddra", "--decisions", "decisions.sqlite") as service:
        description = service.call("/openapi.json")
        if service.call("/").lower().startswith(b"<!doctype html"):
            yield "GET / is a page"
    models = description["components"]["schemas"]
    for route, methods in description["paths"].items():
        for method, operation in methods.items():
            path, parameters = f"{method.upper()} {route}", operation.get("parameters", ())
            yield f"{path} requires {sorted(parameter['name'] for parameter in parameters if parameter['required'])}"
            for parameter in parameters:
                yield from schema_facts(parameter["schema"], f"{path} {parameter['in']} {parameter['name']}", models)
            successes = {f"gives {code}": reply for code, reply in operation["responses"].items() if code < "300"}
            for name, message in {"body": operation.get("requestBody", {}), **successes}.items():
                schema = message.get("content", {}).get("application/json", {}).get("schema", {})
                if message:
                    yield f"{path} {name}"
                    yield from schema_facts(schema, f"{path} {name}", models)


def schema_facts(schema, path, models):
    """A JSON schema's types, limits and defaults. The names of its models are not public, so they are left out."""
    if name := schema.get("$ref", "").rpartition("/")[2]:
        # A result's parts are results, so a model is not entered again from within itself.
        schema, models = models.get(name, {}), {other: model for other, model in models.items() if other != name}
    for key, value in schema.items():
        if key == "properties":
            for field, inner in value.items():
                yield from schema_facts(inner, f"{path}.{field}", models)
        elif key == "enum":
            yield from (f"{path} takes {choice}" for choice in value)
        elif key == "anyOf" or (isinstance(value, dict) and key != "default"):
            for inner in value if key == "anyOf" else [value]:
                yield from schema_facts(inner, path if key == "anyOf" else f"{path}[{key}]", models)
        elif key not in ("title", "description") and not (key == "required" and " gives " in path):
            yield f"{path}: {key}={json.dumps(value)}"
