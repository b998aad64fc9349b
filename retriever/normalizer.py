"""The public face of an index: build, save, load, normalize, and learn from further coded texts."""

import os
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from retriever.datasets.given import Examples, given_examples
from retriever.encoders.checkpoints import DEFAULT_MODEL
from retriever.encoders.encoder import Vectors
from retriever.engine.building import BuildOptions, Inputs, build, build_in
from retriever.engine.bundle import IndexBundle
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions, RestrictionLike
from retriever.engine.result import Result
from retriever.engine.snapshot import PackedIndex, SavedIndex, Snapshot, open_snapshot
from retriever.engine.summary import contents_line
from retriever.engine.vectors import vectors_of
from retriever.errors import RetrieverError
from retriever.index.linking import LexiconChoice
from retriever.ontology.ontology import Ontology
from retriever.ranking.calibration import DEFAULT_PRECISION

if TYPE_CHECKING:
    import pandas

    from retriever.annotate.annotations import Annotations


class Normalizer:
    """Maps texts to the concepts of one ontology. Get one from `build` or `load`.

    Threads may share a normalizer, and it can be pickled for other processes.

    >>> from retriever import Concept, Normalizer, Ontology
    >>> ontology = Ontology([Concept("1", "Alopecia"), Concept("2", "Asthenia")])
    >>> normalizer = Normalizer.build(ontology, examples=[("weak knees", "Asthenia")])
    >>> [result.concept_name for result in normalizer.normalize(["Weak knees", "alopecia"])]
    ['Asthenia', 'Alopecia']
    """

    def __init__(self, source: Engine | Snapshot, device: str = "cpu") -> None:
        self._device = device
        # What a pickle would hold, and the bundle of which it is a snapshot, once that has been opened.
        self._snapshot: Snapshot | None = None
        self._snapshot_of: IndexBundle | None = None
        if isinstance(source, Engine):
            self._engine = source
        else:
            self._snapshot, self._device = source, source.device

    @cached_property
    def _engine(self) -> Engine:
        # An error while unpickling would hang a pool of processes, so the index is opened on first use.
        assert self._snapshot is not None
        self._snapshot_of = open_snapshot(self._snapshot)
        return Engine(self._snapshot_of)

    def __reduce__(self) -> tuple[type[Self], tuple[Snapshot | None]]:
        if "_engine" in vars(self):
            bundle, snapshot = self._engine.bundle, self._snapshot
            if bundle is not self._snapshot_of or (isinstance(snapshot, SavedIndex) and not snapshot.is_current()):
                self._snapshot, self._snapshot_of = PackedIndex.of(bundle, self._device), bundle
        return type(self), (self._snapshot,)

    def __repr__(self) -> str:
        about = self._engine.bundle.about
        return f"<Normalizer {about['ontology']['name']}: {contents_line(about)}>"

    @classmethod
    def build(
        cls,
        ontology: Ontology,
        examples: "Examples | None" = None,
        *,
        context: str | Iterable[str] = (),
        lexicon: str | Path | Iterable[str | Path] | None = None,
        model: str | Path = DEFAULT_MODEL,
        pooling: str | None = None,
        search: str = "auto",
        device: str = "cpu",
        dtype: str | None = None,
        output: str | Path | None = None,
        overwrite: bool = False,
    ) -> "Normalizer":
        """Index an ontology's names and synonyms, any coded examples and, if it is medical, the lexicon.

        Args:
            ontology: The concepts that can be answers, from `Ontology.load`.
            examples: Coded texts: a DataFrame, a path, or tuples (text, label) or (text, label, document). Unusable
                ones are logged.
            context: The examples' columns that help to choose a text's concept.
            lexicon: Files of your own phrases, shorthand or words. "none" leaves out the built-in medical lexicon.
            model: A hub name, a model folder, or an index folder, whose vectors are then reused.
            pooling: Overrides the model's own pooling, such as "mean" or "cls".
            search: "exact", "ann", or "auto", which takes approximate search from 200,000 entries.
            device: "cpu", "cuda", "cuda:N", "mps" or "auto".
            dtype: "float32" or "int8". The default is "int8" on a processor that runs it much faster.
            output: A folder in which to build, rather than in memory. A stopped build goes on from where it was.
            overwrite: Whether an index in `output` may be replaced.

        Returns:
            A normalizer that is ready to answer.
        """
        if not isinstance(ontology, Ontology):
            raise RetrieverError("Normalizer.build takes an Ontology. Read one with Ontology.load(path).")
        given = given_examples(examples, context)
        inputs = Inputs.of(
            ontology, given, BuildOptions(model, pooling, dtype, search, device, LexiconChoice.of(lexicon))
        )
        if output is None:
            return cls(Engine(build(inputs)), device)
        build_in(as_path(output, "output"), inputs, overwrite=overwrite)
        return cls.load(output, device=device)

    @classmethod
    def load(cls, path: str | Path, *, device: str = "cpu") -> Self:
        """Open the index folder at `path`, with its encoder on `device`."""
        saved, bundle = SavedIndex.load(as_path(path, "path"), device)
        normalizer = cls(Engine(bundle), device)
        normalizer._snapshot, normalizer._snapshot_of = saved, bundle
        return normalizer

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a self-contained index folder at `path`. `overwrite` replaces an index, and never anything else."""
        bundle = self._engine.bundle
        Engine(bundle).save(as_path(path, "path"), overwrite=overwrite)
        self._snapshot, self._snapshot_of = SavedIndex.of(Path(path), self._device), bundle

    @property
    def ontology(self) -> Ontology:
        """The whole ontology, read from the index on first use."""
        return self._engine.ontology

    def normalize(
        self,
        texts: Iterable[str | None] | None,
        *,
        context: Iterable[Mapping[str, str] | None] | None = None,
        top_k: int | None = 1,
        sources: Iterable[str] | None = None,
        ranker: str | None = None,
        precision: float = DEFAULT_PRECISION,
        split_composites: bool = False,
        constrained: bool | None = None,
        restrict: RestrictionLike | None = None,
        fast: bool = False,
    ) -> list[Result]:
        """Find the concept that each text means.

        Args:
            texts: The texts. None and NaN are empty ones, and a lone string, None or NaN is one text.
            context: For each text, the values of other columns that help to choose its concept, as in
                [{"fluid": "Urine"}, None].
            top_k: How many candidates each result lists.
            sources: Search only some entries: any of "name", "synonym", "example", "lexicon" and "approved".
            ranker: "learned", the default, or "cosine".
            precision: The share of `auto` answers that must be right.
            split_composites: Give a text such as "nausea and vomiting" a result for each finding, in `parts`.
            constrained: Overrides whether a generative head can write only concepts' names.
            restrict: Holds the answers to a "subtree", "class", "domain" or "vocabulary", as in {"domain": "Drug"}.
            fast: Use the index's static encoder, which is several times as fast and a little less accurate.

        Returns:
            One result for each text, in order.
        """
        options = QueryOptions.from_python(
            top_k=top_k,
            sources=sources,
            ranker=ranker,
            precision=precision,
            split_composites=split_composites,
            constrained=constrained,
            restrict=restrict,
            fast=fast,
        )
        return self._engine.normalize(_several(texts), options, context)

    def normalize_frame(
        self,
        data: "pandas.Series[Any] | pandas.DataFrame",
        column: Hashable | None = None,
        *,
        context: str | Iterable[str] = (),
        top_k: int | None = None,
        **options: Any,
    ) -> "pandas.DataFrame":
        """Find the concept that each text in a pandas Series, or in a column of a DataFrame, means.

        Args:
            data: The texts. It is not changed.
            column: A DataFrame's column with the texts, unless it has a usual name such as "text" or "verbatim".
            context: A DataFrame's columns that help to choose a text's concept.
            top_k: If given, each row is repeated for its best `top_k` candidates, with a `rank`.
            **options: Other options of `normalize`, such as `precision`.

        Returns:
            A DataFrame with the index of `data`: its columns, if it has any, and then those of `retriever normalize`.

        >>> import pandas
        >>> from retriever import Concept
        >>> normalizer = Normalizer.build(Ontology([Concept("1", "Alopecia"), Concept("2", "Asthenia")]))
        >>> normalizer.normalize_frame(pandas.Series(["asthenia", "alopecia"], index=[7, 3]))["concept_id"].to_dict()
        {7: '2', 3: '1'}
        """
        from retriever.batch.frames import normalize_frame, request_of

        return normalize_frame(self._engine, data, column, context, request_of(top_k, options))

    def annotate(
        self,
        documents: Iterable[str | None] | None,
        *,
        nested: bool = False,
        train: str | Path | Iterable[str | Path] | None = (),
        **options: Any,
    ) -> "Annotations":
        """Find the concepts that whole documents mention, and whether the patient has each.

        Args:
            documents: The documents' texts. None and NaN are empty ones, and a lone string is one document.
            nested: Also give the mentions inside others, such as "colitis" in "ulcerative colitis".
            train: PubTator or brat corpora from which to learn, for this call, what counts as a mention.
            **options: Other options of `normalize`, such as `fast`, `precision` and `restrict`.

        Returns:
            A list of `Mention` for each document, in order. A notebook shows them marked in the text.

        >>> from retriever import Concept
        >>> normalizer = Normalizer.build(Ontology([Concept("1", "Alopecia"), Concept("2", "Asthenia")]))
        >>> [(found.start, found.text, found.status) for found in normalizer.annotate("Alopecia, no asthenia.")[0]]
        [(0, 'Alopecia', 'present'), (13, 'asthenia', 'absent')]
        """
        from retriever.annotate.annotator import Annotator
        from retriever.annotate.learning import learned_from

        annotator = Annotator(self._engine, QueryOptions.from_python(**options), nested)
        corpora = [] if train is None else [as_path(each, "train") for each in _several(train)]
        return learned_from(annotator, corpora).annotate_texts(_several(documents))

    def encode(self, texts: Iterable[str | None] | None) -> Vectors:
        """Turn texts into the encoder's vectors. They are folded first, as the index's entries are.

        Args:
            texts: The texts, as `normalize` takes them.

        Returns:
            A float32 array with a unit vector for each text, so that a product is a cosine. An empty text gets zeros.

        >>> from retriever import Concept
        >>> normalizer = Normalizer.build(Ontology([Concept("1", "Alopecia")]))
        >>> first, second = normalizer.encode(["Hair loss", "hair  loss"])
        >>> round(float(first @ second), 3)
        1.0
        """
        return vectors_of(self._engine.bundle, _several(texts))

    def add_examples(self, examples: Examples, *, context: str | Iterable[str] = ()) -> int:
        """Use these examples from the next query on, and return how many were new. `save` keeps them."""
        return self._engine.add_examples(given_examples(examples, context))

    def withdraw_examples(self, examples: Examples, *, context: str | Iterable[str] = ()) -> int:
        """Stop using these examples, and return how many the index lost. `save` keeps the change."""
        return self._engine.withdraw_examples(given_examples(examples, context))

    def calibrate(self, sample: Examples, *, context: str | Iterable[str] = ()) -> None:
        """Set the confidence and the thresholds by labelled texts that are not among the examples. `save` keeps it."""
        self._engine.calibrate(given_examples(sample, context))


def as_path(given: object, argument: str) -> Path:
    """Check that the value of a public function's `argument` is a path."""
    if not isinstance(given, str | os.PathLike):
        raise RetrieverError(f"`{argument}` must be a path, not {type(given).__name__}.")
    return Path(given)


def _several(texts: Any) -> Iterable[Any]:
    """Put a lone value, as `Series.apply` passes it, into a list."""
    if isinstance(texts, Mapping):
        raise RetrieverError("Give the texts as a list, such as texts.values(). Of a mapping, the keys would be read.")
    if getattr(texts, "ndim", None) == 0:  # An array of no dimensions cannot be iterated.
        return [texts.item()]
    return texts if isinstance(texts, Iterable) and not isinstance(texts, str | bytes) else [texts]
