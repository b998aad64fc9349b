"""The peer for startup.py: sentence-transformers and faiss answer one query from a saved index."""

import json
import sys
from pathlib import Path

import faiss
from sentence_transformers import SentenceTransformer

folder = Path(sys.argv[1])
model = SentenceTransformer(str(folder / "model"), device="cpu", local_files_only=True)
index = faiss.read_index(str(folder / "entries.faiss"))
concepts = json.loads((folder / "concepts.json").read_text())
_, rows = index.search(model.encode([sys.argv[2]], normalize_embeddings=True), 1)
print(concepts[rows[0, 0]])
