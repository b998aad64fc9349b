"""The public face of an index: build, save, load, normalize, and learn from further coded texts."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from retriever.datasets.example import ExampleLike, as_examples
from retriever.encoders.checkpoints import DEFAULT_MODEL
from retriever.engine.building import BuildOptions, Inputs, build, build_in
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.engine.result import Result
from retriever.errors import RetrieverError
from retriever.index.linking import LexiconChoice
from retriever.ontology.ontology import Ontology
from retriever.ranking.calibration import DEFAULT_PRECISION


class Normalizer:
    """Maps texts to the concepts of one ontology. Get one from `build` or `load`; threads may share it.

    >>> from retriever import Concept, Normalizer, Ontology
    >>> ontology = Ontology([Concept("1", "Alopecia"), Concept("2", "Asthenia")])
    >>> normalizer = Normalizer.build(ontology, examples=[("weak knees", "Asthenia")])
    >>> [result.concept_name for result in normalizer.normalize(["Weak knees", "alopecia"])]
    ['Asthenia', 'Alopecia']
    """

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    @classmethod
    def build(
        cls,
        ontology: Ontology,
        examples: Iterable[ExampleLike] | None = None,
        *,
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
            examples: Coded texts, each (text, label) or (text, label, document). Unusable ones are logged.
            lexicon: Files of your own phrases, shorthand or words. "none" leaves out the built-in medical lexicon.
            model: A hub name, a model folder, or an index folder, whose vectors are then reused.
            pooling: Overrides the model's own pooling, such as "mean" or "cls".
            search: "exact", "ann", or "auto", which takes approximate search from 200,000 entries.
            device: "cpu", "cuda", "cuda:N", "mps" or "auto".
            dtype: "float32", or the faster "int8".
            output: A folder in which to build, rather than in memory. A stopped build goes on from where it was.
            overwrite: Whether an index in `output` may be replaced.

        Returns:
            A normalizer that is ready to answer.
        """
        if not isinstance(ontology, Ontology):
            raise RetrieverError("Normalizer.build takes an Ontology. Read one with Ontology.load(path).")
        given = as_examples(() if examples is None else examples)
        inputs = Inputs.of(
            ontology, given, BuildOptions(model, pooling, dtype, search, device, LexiconChoice.of(lexicon))
        )
        if output is None:
            return cls(Engine(build(inputs)))
        build_in(Path(output), inputs, overwrite=overwrite)
        return cls.load(output, device=device)

    @classmethod
    def load(cls, path: str | Path, *, device: str = "cpu") -> "Normalizer":
        """Open the index folder at `path`, with its encoder on `device`."""
        return cls(Engine.load(Path(path), device))

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write a self-contained index folder at `path`. `overwrite` replaces an index, and never anything else."""
        self._engine.save(Path(path), overwrite=overwrite)

    @property
    def ontology(self) -> Ontology:
        """The whole ontology, read from the index on first use."""
        return self._engine.ontology

    def normalize(
        self,
        texts: Iterable[str | None],
        *,
        top_k: int = 1,
        sources: Iterable[str] | None = None,
        ranker: str | None = None,
        precision: float = DEFAULT_PRECISION,
        split_composites: bool = False,
        constrained: bool | None = None,
        restrict: Mapping[str, str | Iterable[str]] | None = None,
    ) -> list[Result]:
        """Find the concept that each text means.

        Args:
            texts: The texts. A lone string is one text, and None and NaN are empty ones.
            top_k: How many candidates each result lists.
            sources: Search only some entries: any of "name", "synonym", "example" and "lexicon".
            ranker: "learned", the default, or "cosine".
            precision: The share of `auto` answers that must be right.
            split_composites: Give a text such as "nausea and vomiting" a result for each finding, in `parts`.
            constrained: Overrides whether a generative head can write only concepts' names.
            restrict: Holds the answers to a "subtree", "class", "domain" or "vocabulary", as in {"domain": "Drug"}.

        Returns:
            One result for each text, in order.
        """
        options = QueryOptions.of(
            top_k=top_k,
            sources=sources,
            ranker=ranker,
            precision=precision,
            split_composites=split_composites,
            constrained=constrained,
            restrict=restrict,
        )
        return self._engine.normalize(texts, options)

    def add_examples(self, examples: Iterable[ExampleLike]) -> int:
        """Use these examples from the next query on, and return how many were new. `save` keeps them."""
        return self._engine.add_examples(examples)

    def withdraw_examples(self, examples: Iterable[ExampleLike]) -> int:
        """Stop using these examples, and return how many the index lost. `save` keeps the change."""
        return self._engine.withdraw_examples(examples)

    def calibrate(self, sample: Iterable[ExampleLike]) -> None:
        """Set the confidence and the thresholds by labelled texts that are not among the examples. `save` keeps it."""
        self._engine.calibrate(sample)
