"""Kill `build-index --overwrite` at many moments, and run it on a full disk. An index must answer after each."""

import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import RETRIEVER, parser, retriever


def main() -> None:
    options = parser(__doc__, data=False)
    options.add_argument("--kills", type=int, default=30)
    options.add_argument(
        "--small-disk", type=Path, help="an empty folder on a disk of 450 MB to 1 GB, which gets filled"
    )
    arguments = options.parse_args()
    with TemporaryDirectory(dir=arguments.small_disk) as place, TemporaryDirectory() as scratch:
        index, builds = Path(place) / "index", {}
        # The poolings differ, so that the encoder's files are replaced too.
        for name, pooling in (("OLD", "mean"), ("NEW", "cls")):
            terms = Path(scratch) / f"{name}.csv"
            terms.write_text(f"id,name\n{name},rash\n")
            builds[name] = [
                "build-index",
                str(terms),
                "-o",
                str(index),
                "--overwrite",
                "--pooling",
                pooling,
                "--lexicon",
                "none",
            ]

        def answer() -> str:
            retriever("info", index)
            return retriever("normalize", "--index", index, "rash").splitlines()[1].split("\t")[1]

        retriever(*builds["NEW"])
        retriever(*builds["OLD"])
        start = time.perf_counter()
        retriever(*builds["NEW"])
        duration = time.perf_counter() - start

        outcomes, current = Counter(), "NEW"
        for kill in range(1, arguments.kills + 1):
            other = "OLD" if current == "NEW" else "NEW"
            with subprocess.Popen([*RETRIEVER, *builds[other]], stderr=subprocess.DEVNULL) as child:
                time.sleep(1.1 * duration * kill / arguments.kills)
                child.kill()
            current = answer()
            outcomes["the new index" if current == other else "the old index"] += 1
        print(
            f"After {arguments.kills} kills:", ", ".join(f"{what} answered {n} times" for what, n in outcomes.items())
        )

        if arguments.small_disk:
            retriever(*builds["OLD"])
            ballast = Path(place) / "ballast"
            for free in (0, 10_000, 50_000_000, 150_000_000):
                ballast.unlink(missing_ok=True)
                ballast.write_bytes(bytes(shutil.disk_usage(place).free - free))
                build = subprocess.run([*RETRIEVER, *builds["NEW"]], capture_output=True, text=True, check=False)
                print(f"{free:>12,} bytes free: {build.stderr.strip()}")
                if build.returncode != 2 or answer() != "OLD":
                    sys.exit("The build did not fail cleanly.")


if __name__ == "__main__":
    main()
