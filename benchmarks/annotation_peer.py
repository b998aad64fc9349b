"""FastHPOCR, in its own environment. Arguments: hp.obo, a folder for its index, and "all" or "longest".

It reads a JSON list of texts, and prints each text's mentions with the seconds that loading and annotating took.
"""

import json
import sys
import time
from collections import defaultdict
from contextlib import redirect_stdout
from pathlib import Path

from FastHPOCR.HPOAnnotator import HPOAnnotator
from FastHPOCR.IndexHPO import IndexHPO


def build(ontology: str, folder: Path) -> None:
    """Its own indexing, except that the words of its clusters are grouped once, not by a scan for each cluster."""
    indexer, members = IndexHPO(ontology, str(folder)), defaultdict(list)
    indexer.loadClusterData()
    for token, cluster in indexer.clusters.items():
        members[cluster].append(token)
    indexer.crIndexKB.compileClusterList = lambda cluster, _: list(members[cluster])
    folder.mkdir(parents=True, exist_ok=True)
    with redirect_stdout(sys.stderr):
        indexer.index()


def main() -> None:
    ontology, folder, longest = sys.argv[1], Path(sys.argv[2]), sys.argv[3] == "longest"
    if not (folder / "hp.index").exists():
        build(ontology, folder)
    texts, start = json.load(sys.stdin), time.perf_counter()
    annotator, loaded = HPOAnnotator(str(folder / "hp.index")), time.perf_counter()
    found = [annotator.annotate(text, longestMatch=longest) for text in texts]
    seconds = {"start": loaded - start, "work": time.perf_counter() - loaded}
    print(json.dumps(seconds | {"found": [[(m.startOffset, m.endOffset, m.hpoUri) for m in own] for own in found]}))


if __name__ == "__main__":
    main()
