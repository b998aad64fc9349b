"""Peak memory and time of `retriever normalize`, as whole processes, on a small and a large file of distinct texts.

The texts are recombined from real mentions. Linux only.
"""

import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import RETRIEVER, machine, parser, retriever
from measuring import measured
from recombined import real_mentions, recombined

from retriever.datasets.table import Layout, read_texts
from retriever.io.tables import plan_output, write_table

_STAND_IN = """
from retriever import Result
from retriever.cli import main
from retriever.engine.engine import Engine
Engine.normalize = lambda self, texts, options: [
    Result(text=text, concept_id="1", concept_name=text[:20], score=0.5, matched_text=text[::-1]) for text in texts
]
main()
"""


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--sizes", type=int, nargs=2, default=[50_000, 500_000], metavar="ROWS")
    options.add_argument("--formats", nargs="+", default=["csv"])
    options.add_argument("--stand-in", action="store_true", help="made-up answers, to measure all but the answering")
    arguments = options.parse_args()
    program = [sys.executable, "-c", _STAND_IN] if arguments.stand_in else RETRIEVER
    small, large = arguments.sizes
    texts = list(islice(recombined(real_mentions(arguments.data, "train")), large))
    print(machine())
    print(f"| Format | MB, {small:,} rows | MB, {large:,} | Ratio | Seconds, {small:,} | {large:,} | Ratio |")
    print("|" + "---|" * 7)
    with TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        retriever(
            "build-index",
            arguments.data / "reactions/vocabulary.tsv",
            "--lexicon",
            "none",
            "--dtype",
            "int8",
            "-o",
            index,
        )
        for suffix in arguments.formats:
            source, output, runs = Path(scratch, f"texts.{suffix}"), Path(scratch, f"coded.{suffix}"), []
            for rows in arguments.sizes:
                write_table(plan_output(source, None), ["id", "text"], ([f"{n:08}", texts[n]] for n in range(rows)))
                runs.append(measured([*program, "normalize", "--index", index, "-i", source, "-o", output]))
                if (written := len(read_texts(output, Layout()).rows)) != rows:
                    sys.exit(f"{written:,} rows came out, of {rows:,}.")
            short, long = runs
            memory = f"{short.resident:.0f} | {long.resident:.0f} | {long.resident / short.resident:.2f}"
            seconds = f"{short.seconds:.1f} | {long.seconds:.1f} | {long.seconds / short.seconds:.1f}"
            print(f"| {suffix} | {memory} | {seconds} |", flush=True)


if __name__ == "__main__":
    main()
