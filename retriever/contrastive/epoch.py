"""One epoch's samples: drawn, given negatives, varied and shuffled."""

from collections.abc import Iterator, Sequence
from random import Random

from retriever.contrastive.corpus import Corpus, Item
from retriever.contrastive.negatives import hierarchy_negatives, mined_negatives, random_negatives
from retriever.contrastive.own_sampler import draw_own
from retriever.contrastive.recipe import Recipe
from retriever.contrastive.samplers import SAMPLERS, Sample, parent_pairs, with_example_pairs
from retriever.encoders.encoder import Encoder
from retriever.language.variants import vary


def draw_epoch(
    corpora: Sequence[Corpus], stage: str, epoch: int, recipe: Recipe, encoder: Encoder | None
) -> list[Sample]:
    """Draw one epoch's samples, the same for the same arguments. Only mined negatives need the `encoder`."""
    random = Random(f"{recipe.seed} {stage} {epoch}")
    groups: list[list[Sample]] = []
    for corpus in corpora:
        drawn = list(_drawn(corpus, stage, epoch, recipe, random))
        if stage == "op" and recipe.parent_pairs:
            drawn += parent_pairs(corpus, recipe.parent_pairs, random)
        # Pretraining sets terms against terms. Fine-tuning sets a mention against whatever it may be paired with.
        pool = corpus.items if stage == "op" else corpus.names
        if stage == "ft" and recipe.ft_example_pairs:
            drawn = with_example_pairs(drawn, corpus, recipe.ft_example_pairs, random)
            pool = [*pool, *dict.fromkeys(corpus.mentions)]
        if recipe.negatives != "none":
            drawn = _with_negatives(drawn, corpus, pool, recipe, random, encoder)
        groups += [[_varied(sample, corpus, recipe, random) for sample in group] for group in drawn]
    random.shuffle(groups)
    return [sample for group in groups for sample in group]


def _drawn(corpus: Corpus, stage: str, epoch: int, recipe: Recipe, random: Random) -> Iterator[list[Sample]]:
    """Run the recipe's sampler. A user's samples may come from anywhere, so held-out texts are taken out of them."""
    if isinstance(recipe.sampler, str):
        yield from SAMPLERS[recipe.sampler](corpus, stage, random)
        return
    table = recipe.samples
    for group in table.groups() if table else draw_own(recipe.sampler.value, corpus, stage, epoch, random):
        yield [
            sample._replace(negatives=tuple(item for item in sample.negatives if not corpus.holds_out(item)))
            for sample in group
            if not (corpus.holds_out(sample.anchor) or corpus.holds_out(sample.other))
        ]


def _with_negatives(
    groups: list[list[Sample]],
    corpus: Corpus,
    pool: list[Item],
    recipe: Recipe,
    random: Random,
    encoder: Encoder | None,
) -> list[list[Sample]]:
    """Give each positive pair its negatives from `pool`, in the recipe's way."""
    anchors = [sample.anchor for group in groups for sample in group if sample.attracts]
    if not anchors:
        return groups
    if recipe.negatives == "mined":
        assert encoder is not None
        draw = mined_negatives(corpus, pool, random, anchors, encoder)
    else:
        draw = {"random": random_negatives, "hierarchy": hierarchy_negatives}[recipe.negatives](corpus, pool, random)

    def completed(sample: Sample) -> Sample:
        if not sample.attracts:
            return sample
        drawn = (draw(sample.anchor) for _ in range(recipe.negatives_per_anchor))
        return sample._replace(negatives=tuple(dict.fromkeys(item for item in (*sample.negatives, *drawn) if item)))

    return [[completed(sample) for sample in group] for group in groups]


def _varied(sample: Sample, corpus: Corpus, recipe: Recipe, random: Random) -> Sample:
    """Sometimes add noise to a positive pair's anchor: a typo, another word order or another ending."""
    # A mention that is its concept's name would teach nothing as it stands.
    if recipe.noise and sample.attracts and (sample.anchor == sample.other or random.random() < recipe.noise):
        text = vary(sample.anchor.text, random)
        if not corpus.concepts_of(text):
            return sample._replace(variant=text)
    return sample
