"""The time to add one example and answer the next text, after few and after many earlier additions."""

import logging
import time
from itertools import islice
from pathlib import Path
from random import Random
from statistics import median

from harness import machine, parser
from recombined import real_mentions, recombined

from retriever import Normalizer, Ontology

_EARLIER = (300, 3000, 30_000)


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--work", type=Path, default=Path("cross-eval"), help="where the index is kept")
    arguments = options.parse_args()
    logging.disable(logging.WARNING)
    ontology = Ontology.load(arguments.data / "reactions/vocabulary.tsv")
    normalizer = Normalizer.build(ontology, output=arguments.work / "additions.idx", overwrite=True)
    ids, random = [concept.id for concept in ontology], Random(0)
    examples = ((text, random.choice(ids)) for text in recombined(real_mentions(arguments.data, "test")))
    print(f"{machine()}\n\n| Earlier additions | Adding one, ms | The next query, ms |\n|---|---|---|")
    added = 0
    for earlier in _EARLIER:
        added += normalizer.add_examples(list(islice(examples, earlier - added)))
        adding, asking = [], []
        for text, concept in islice(examples, 21):
            start = time.perf_counter()
            added += normalizer.add_examples([(text, concept)])
            adding.append(time.perf_counter() - start)
            normalizer.normalize([f"some {text}"])
            asking.append(time.perf_counter() - start - adding[-1])
        print(f"| {earlier:,} | {1000 * median(adding):.0f} | {1000 * median(asking):.0f} |", flush=True)


if __name__ == "__main__":
    main()
