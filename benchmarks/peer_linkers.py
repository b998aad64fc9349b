"""Run one peer, in its own environment: PEER REQUEST.json ANSWERS.json. An answer is a concept's id, or null."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.sax.saxutils import escape

Entries = list[tuple[str, str, str]]  # A concept's id, "name", "synonym" or "example", and a text.


def by_concept(entries: Entries) -> dict[str, list[str]]:
    """Each concept's texts, the name first."""
    texts: dict[str, list[str]] = {concept: [] for concept, _, _ in entries}
    for concept, _, text in sorted(entries, key=lambda entry: entry[1] != "name"):
        texts[concept].append(text)
    return texts


def gilda(entries: Entries, texts: list[str]) -> list[str | None]:
    from gilda import Grounder, Term
    from gilda.process import normalize

    names = {concept: own[0] for concept, own in by_concept(entries).items()}
    grounder = Grounder(
        [
            Term(normalize(text), text, "X", concept, names[concept], "name" if source == "name" else "synonym", "x")
            for concept, source, text in entries
            if normalize(text)
        ]
    )
    return [matches[0].term.id if (matches := grounder.ground(text)) else None for text in texts]


def text2term(entries: Entries, texts: list[str]) -> list[str | None]:
    import text2term

    concepts, home = by_concept(entries), "http://example.org/C"
    classes = (
        f'<owl:Class rdf:about="{home}{number}"><rdfs:label>{escape(name)}</rdfs:label>'
        + "".join(f"<obo:hasExactSynonym>{escape(text)}</obo:hasExactSynonym>" for text in others)
        + "</owl:Class>"
        for number, (name, *others) in enumerate(concepts.values())
    )
    synonym = "http://www.geneontology.org/formats/oboInOwl#"
    with TemporaryDirectory() as scratch:
        owl = Path(scratch) / "terms.owl"
        owl.write_text(
            '<?xml version="1.0"?>\n<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
            'xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#" xmlns:owl="http://www.w3.org/2002/07/owl#" '
            f'xmlns:obo="{synonym}"><owl:Ontology rdf:about="http://example.org/terms"/>'
            f'<owl:AnnotationProperty rdf:about="{synonym}hasExactSynonym"/>{"".join(classes)}</rdf:RDF>',
            encoding="utf-8",
        )
        ids = list(map(str, range(len(texts))))
        table = text2term.map_terms(texts, str(owl), source_terms_ids=ids, max_mappings=1, min_score=0.0)
    order = list(concepts)
    found = dict(zip(table["Source Term ID"], table["Mapped Term IRI"], strict=True))
    return [order[int(found[at].removeprefix(home))] if at in found else None for at in ids]


def scispacy(entries: Entries, texts: list[str]) -> list[str | None]:
    from scispacy.linking import EntityLinker
    from scispacy.linking_utils import Entity, KnowledgeBase

    entities = [Entity(concept, name, others) for concept, (name, *others) in by_concept(entries).items()]
    linker = EntityLinker.from_kb(KnowledgeBase(entities))
    place = {entity.concept_id: at for at, entity in enumerate(entities)}
    return [
        min(found, key=lambda one: (-max(one.similarities), place[one.concept_id])).concept_id if found else None
        for found in linker.candidate_generator(texts, linker.k)
    ]


def tfidf(entries: Entries, texts: list[str]) -> list[str | None]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 3))
    matrix = vectorizer.fit_transform([text for _, _, text in entries]).T.tocsr()
    queries = vectorizer.transform(texts)
    batches = ((queries[start : start + 200] @ matrix).toarray() for start in range(0, len(texts), 200))
    return [entries[row][0] for scores in batches for row in scores.argmax(axis=1)]


if __name__ == "__main__":
    peer, request, answers = sys.argv[1:]
    link = {"gilda": gilda, "text2term": text2term, "scispacy": scispacy, "tfidf": tfidf}[peer]
    Path(answers).write_text(json.dumps(link(**json.loads(Path(request).read_text()))))
