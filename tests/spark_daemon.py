"""Spark's own daemon, but its workers note each index that they open and the threads of each call."""

import json
import os
from pathlib import Path

from pyspark import daemon
from threadpoolctl import threadpool_info

from retriever.engine.engine import Engine
from retriever.runtime.cores import usable_cores


def noting(event, function):
    def noted(*given, **options):
        outcome = function(*given, **options)
        threads = sorted({usable_cores(), *(pool["num_threads"] for pool in threadpool_info())})
        with Path(os.environ["WORKER_NOTES"], str(os.getpid())).open("a") as notes:
            print(json.dumps([event, str(given[0]) if event == "load" else threads]), file=notes)
        return outcome

    return noted


if __name__ == "__main__":
    Engine.load = noting("load", Engine.load)
    Engine.normalize = noting("normalize", Engine.normalize)
    daemon.manager()
