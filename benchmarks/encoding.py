"""Encoding speed against SentenceTransformer.encode at its best batch size, on distinct HPO names and synonyms."""

import random
import time

import numpy as np
from harness import machine, parser
from sentence_transformers import SentenceTransformer

from retriever import Ontology
from retriever.encoders.checkpoints import DEFAULT_MODEL
from retriever.encoders.finding import find_encoder
from retriever.folding import fold


def main() -> None:
    options = parser(__doc__, data=False)
    options.add_argument("--model", default=DEFAULT_MODEL)
    options.add_argument("--texts", type=int, default=3000)
    options.add_argument("--rounds", type=int, default=3)
    arguments = options.parse_args()
    terms = {fold(text) for c in Ontology.load("hpo") for text in (c.name, *(synonym.text for synonym in c.synonyms))}
    texts = random.Random(0).sample(sorted(terms), arguments.texts)

    stored = find_encoder(arguments.model)
    peer, prefix = SentenceTransformer(arguments.model, device="cpu"), stored.weights.settings["prefix"]
    systems = {"retriever": stored.open("cpu").encode} | {
        f"sentence-transformers, batch {size}": lambda texts, size=size: peer.encode(
            texts, prompt=prefix, batch_size=size, normalize_embeddings=True
        )
        for size in (32, 64, 128, 256, 512)
    }
    rates, vectors = dict.fromkeys(systems, 0.0), {}
    for _ in range(arguments.rounds):
        for name, encode in systems.items():
            start = time.perf_counter()
            vectors[name] = encode(texts)
            rates[name] = max(rates[name], len(texts) / (time.perf_counter() - start))

    print(machine())
    for name, rate in rates.items():
        print(f"{name:<36}{rate:8,.0f} texts/s")
    best = max(list(rates)[1:], key=rates.get)
    cosine = np.sum(vectors["retriever"] * vectors[best], axis=1, dtype=np.float64).min()
    print(f"{rates['retriever'] / rates[best]:.2f} times the peer at its best; lowest cosine to it {cosine:.7f}")


if __name__ == "__main__":
    main()
