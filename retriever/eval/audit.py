"""Find the rows of coded data that are likely miscoded, by answering each with its own document hidden."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from retriever.datasets.coding import Coded, code_examples
from retriever.datasets.example import Example
from retriever.engine.bundle import IndexBundle
from retriever.engine.engine import Engine
from retriever.engine.fitting import read_held_out
from retriever.errors import RetrieverError
from retriever.eval.audit_opinions import Opinion, opinions
from retriever.index import changes
from retriever.index.approved import ApprovedTerm, by_folded_text
from retriever.index.entries import Entry
from retriever.language.folding import fold
from retriever.ontology.labels import Labels
from retriever.ontology.ontology import Ontology
from retriever.ranking.labelled import LabelledQuery, from_examples, group_of
from retriever.runtime.messages import counted

logger = logging.getLogger(__name__)

Concepts = Mapping[str, str]  # For each concept's id, the code of its lower-level term (LLT), or "".

_CERTAIN = 10.0  # The suspicion of a coding against an approved term, which no other reaches.
_LEAST_FOR_A_HABIT = 1.0


@dataclass(frozen=True)
class Doubt:
    """What speaks against a coding.

    Attributes:
        suspicion: It orders the rows. Each step of 1 makes the proposal about ten times as likely against the coding.
        reason: "approved_term", "exact_term", "same_text", "other_evidence" or "far_from_terms".
        evidence: The reason in a sentence.
        proposal: The concepts that the text is more likely to mean.
    """

    suspicion: float
    reason: str
    evidence: str
    proposal: Concepts


@dataclass(frozen=True)
class Suspect:
    """A row that may be miscoded, with its text and the concepts that it has now."""

    example: Example
    coded: Concepts
    doubt: Doubt


def audit(engine: Engine, examples: Sequence[Example], approved: Collection[int] = ()) -> list[Suspect]:
    """List the rows whose coding the rest of the evidence does not choose, the most suspect first.

    The evidence is the index with all the other documents of `examples`. The index may hold them already, and is not
    changed. The examples on the `approved` lines are approved terms, which go over the index's own.
    """
    bundle, ontology = engine.bundle, engine.ontology
    if bundle.stored.generates:
        raise RetrieverError("This index has a generative head and no vectors. Audit with one from `build-index`.")
    if bundle.stored.fine_tuned:
        logger.warning(
            "The encoder was fine-tuned, and will vouch for the mistakes that it learned. To audit those examples, "
            "use an index from `build-index` with a model that has not seen them."
        )
    coded = code_examples(examples, Labels(ontology))
    terms = _as_terms([one for one in coded if one.example.line in approved])
    bundle = _holding_once(bundle, coded).with_approved({**bundle.index.approved, **by_folded_text(terms)})
    queries, rows = _queries(bundle, ontology, coded)
    suspects = [
        Suspect(row[0].example, {one.concept_id: one.code for one in row}, doubt)
        for doubt, own in zip(_doubts(bundle, ontology, queries), rows, strict=True)
        if doubt
        for row in own
    ]
    worst: dict[int, Suspect] = {}
    for suspect in sorted(suspects, key=lambda each: (-each.doubt.suspicion, each.example.line)):
        worst.setdefault(id(suspect.example), suspect)
    return list(worst.values())


def _as_terms(coded: Sequence[Coded]) -> list[ApprovedTerm]:
    """An approved term for each of these examples, in the order of their lines."""
    concepts: dict[tuple[int, str], dict[str, str]] = defaultdict(dict)
    for one in coded:
        concepts[one.example.line, one.text][one.concept_id] = one.code
    return [ApprovedTerm(text, concepts[line, text]) for line, text in sorted(concepts)]


def _holding_once(bundle: IndexBundle, coded: Sequence[Coded]) -> IndexBundle:
    """The index with each of these examples once, so that no copy of a row vouches for it. A head is left out."""
    index = changes.withdraw_examples(bundle.index, coded, bundle.encoders)[0]
    return replace(bundle, index=changes.add_examples(index, coded, bundle.encoders)[0], head=None)


def _queries(
    bundle: IndexBundle, ontology: Ontology, coded: Sequence[Coded]
) -> tuple[list[LabelledQuery], list[list[list[Coded]]]]:
    """A query for each distinct coding of each document, and the rows that it stands for, each with its concepts."""
    rows: dict[tuple[int, str], list[Coded]] = defaultdict(list)  # A composite mention has a text for each part.
    for one in coded:
        rows[id(one.example), one.text].append(one)
    place = {concept.id: at for at, concept in enumerate(ontology)}
    asked: dict[tuple[str, frozenset[int], str], list[list[Coded]]] = defaultdict(list)
    for row in rows.values():
        asked[row[0].text, frozenset(place[one.concept_id] for one in row), group_of(row[0])].append(row)
    hidden = {query.group: query.hidden for query in from_examples(bundle.index, ontology, bundle.index.examples())}
    return [LabelledQuery(*key, hidden=hidden[key[2]]) for key in asked], list(asked.values())


def _doubts(bundle: IndexBundle, ontology: Ontology, queries: Sequence[LabelledQuery]) -> Iterator[Doubt | None]:
    """What speaks against each query's coding, if anything does."""
    ids = [concept.id for concept in ontology]
    for query, (of_all, of_terms) in zip(queries, opinions(bundle, queries), strict=True):
        coded = {ids[place] for place in query.gold}
        if term := bundle.index.approved.get(fold(query.text)):
            evidence = f"It is an approved term for {' + '.join(ontology[each].name for each in term.concepts)}."
            yield Doubt(_CERTAIN, "approved_term", evidence, term.concepts) if term.concepts.keys() != coded else None
            continue
        heard = filter(None, (of_all, of_terms and _as_habit(of_terms)))
        if opinion := max(heard, key=lambda each: each.odds, default=None):
            same = list(read_held_out(bundle.index, [query]).each[0].exact.values())
            reason, evidence = _reason(ontology, opinion, coded, same, is_habit=of_all is None)
            suspicion = min(max(opinion.odds, 0.0), _CERTAIN - 0.1)
            yield Doubt(suspicion, reason, evidence, _proposal(ontology, opinion, same))
        else:
            yield None


def _as_habit(of_terms: Opinion) -> Opinion | None:
    """Rows that repeat one mistake vouch for each other, and only the terms can tell.

    A team's convention for a near concept looks the same, so the terms count by how much nearer their answer is.
    """
    odds = max(of_terms.odds, 0.0) * of_terms.nearer_by / 2
    return replace(of_terms, odds=odds) if odds >= _LEAST_FOR_A_HABIT or of_terms.by_exact_term else None


def _reason(
    ontology: Ontology, opinion: Opinion, coded: set[str], same: Sequence[Entry], *, is_habit: bool
) -> tuple[str, str]:
    """Name the plainest reason for an opinion, and say it. `same` are the text's entries in other documents."""
    proposed = opinion.entry.concept_id
    name, votes = ontology[proposed].name, Counter[str]()
    for entry in same:
        votes[entry.concept_id] += entry.votes
    agreeing = sum(votes[concept_id] for concept_id in coded)
    others = f" Other documents have the same coding in {counted(agreeing, 'row')}." if agreeing else ""
    if any(entry.is_term and entry.concept_id == proposed for entry in same):
        return "exact_term", f"The text is a term of {name}.{others}"
    if votes[proposed] and not is_habit:
        return "same_text", f"Other documents code this text as {name} in {counted(votes[proposed], 'row')}.{others}"
    kind = "phrase" if opinion.entry.source == "lexicon" else opinion.entry.source
    likeness = f"It is like the {kind} “{opinion.entry.text}” of {name}"
    if is_habit:
        return "far_from_terms", f"{likeness}, and unlike every term of its own concept.{others}"
    return "other_evidence", f"{likeness}.{others}"


def _proposal(ontology: Ontology, opinion: Opinion, same: Sequence[Entry]) -> Concepts:
    """The opinion's concept with its LLT: that of the very text, or else of the matched entry, or else its own."""
    concept = ontology[opinion.entry.concept_id]
    codes = (entry.code for entry in (*same, opinion.entry) if entry.concept_id == concept.id and entry.code)
    llt = concept.llt(next(codes, concept.id))
    return {concept.id: llt.code if llt and llt.current else ""}
