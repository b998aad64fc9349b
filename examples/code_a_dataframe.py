"""Code a DataFrame of reports, and pick out the rows that need a person.

From the checkout: python examples/code_a_dataframe.py docs/samples
"""

import argparse
from pathlib import Path

import pandas

import retriever

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="a folder with terms.csv, train.csv and test.csv")
parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
arguments = parser.parse_args()

# Read ids as text, or pandas turns 007 into 7, and NA into a missing value.
coded = pandas.read_csv(arguments.data / "train.csv", dtype=str, keep_default_na=False)
reports = pandas.read_csv(arguments.data / "test.csv", dtype=str, keep_default_na=False)

ontology = retriever.Ontology.load(arguments.data / "terms.csv")
normalizer = retriever.Normalizer.build(ontology, coded, model=arguments.model)

# The answers keep the index of a frame that has been sorted or filtered.
answers = normalizer.normalize_frame(reports.sort_values("text"), "text")
print(answers[["text", "concept_name", "confidence", "decision"]].head(10))
print(f"\n{(answers['decision'] != 'auto').sum()} of {len(answers)} rows need a person.\n")

# These reports have been coded too, so they can show how well it went.
print(retriever.evaluate(normalizer, reports).to_frame().round(2))
