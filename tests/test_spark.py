import datetime
import json
import os
import shutil
import subprocess
import sys
from decimal import Decimal
from functools import partial
from pathlib import Path

import pytest
from samples import ontology_of

import retriever
from retriever import RetrieverError
from retriever.batch.frames import request_of
from retriever.encoders.stored import StoredModel
from retriever.engine.engine import Engine

# pyspark-client is pyspark without its `core` package. The client's session has no `sparkContext`.
CLIENT_ONLY = """
import sys, types
sys.modules["pyspark.core"] = None
from retriever import RetrieverError, spark
assert not hasattr(sys.modules["pyspark"], "SparkContext")
try:
    spark.normalize(types.SimpleNamespace(sparkSession=object()), "text", "index")
except RetrieverError as error:
    print(error)
"""

TEXTS = ["rash", None, "cold", "", "weak knees", "hair, loss", "rash", "頭痛"] * 3
SCHEMA = "id long, `case.text` string, Score decimal(4,2), seen date, doses array<bigint>"


@pytest.fixture
def spark(tmp_path, monkeypatch):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later, and there is none")
    sql = pytest.importorskip("pyspark.sql", reason="the extra 'spark' is not installed")
    (tmp_path / "notes").mkdir()
    monkeypatch.setenv("WORKER_NOTES", str(tmp_path / "notes"))
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("PYTHONPATH", f"{Path(__file__).parent}{os.pathsep}{Path(retriever.__file__).parents[1]}")
    settings = {
        "spark.master": "local[2]",
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # It starts sooner.
        "spark.python.daemon.module": "spark_daemon",
        "spark.executorEnv.OMP_NUM_THREADS": "4",  # Not the task's one core.
        "spark.sql.execution.arrow.maxRecordsPerBatch": "3",
    }
    with sql.SparkSession.builder.config(map=settings).getOrCreate() as session:
        yield session


def test_two_workers_open_the_index_once_each_and_agree_with_one_process(spark, index, run, tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq

    from retriever.spark import normalize

    day = datetime.date(2024, 2, 1)
    own = [(2**60 + n, text, Decimal("1.50") if n % 2 else None, day, [n, None]) for n, text in enumerate(TEXTS)]
    names = ["id", "case.text", "Score", "seen", "doses"]
    pq.write_table(pa.table(list(zip(*own, strict=True)), names), "in.parquet")
    # By a column with two values, so that most partitions are empty, and then evenly.
    read = spark.read.schema(SCHEMA).parquet(str(tmp_path / "in.parquet"))
    lumpy, even = read.repartition(5, "Score"), read.repartition(6)

    for frame, options in ((even, {}), (lumpy, {"top_k": 2, "ranker": "cosine"})):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        coded = normalize(frame, "case.text", index, **options)
        run("normalize", "--index", index, "-i", "in.parquet", "--text-column", "case.text", "-o", "o.parquet", *flags)
        expected = pq.read_table("o.parquet").to_pylist()
        assert coded.schema.fields[:5] == frame.schema.fields
        assert coded.columns == list(expected[0])
        rows = sorted((row.asDict() for row in coded.collect()), key=lambda row: (row["id"], row.get("rank")))
        for name in ("retriever_score", "confidence"):
            assert [row.pop(name) for row in rows] == pytest.approx([row.pop(name) for row in expected], abs=2e-4)
        assert rows == expected

    workers = [list(map(json.loads, path.read_text().splitlines())) for path in (tmp_path / "notes").iterdir()]
    assert 2 <= len(workers) <= 4  # For eleven tasks. On a very busy machine, Spark replaces workers that idle.
    for (first, folder), *later in workers:
        assert (first, Path(folder).name) == ("load", Path(spark.sparkContext.listArchives[0]).name)
        assert later == [["normalize", [1]]] * len(later)
    assert len(spark.sparkContext.listArchives) == 1

    for column, options, message in [
        ("words", {}, "no column 'words'"),
        ("doses", {}, "holds array<bigint>"),
        ("case.text", {"precision": 95}, "between 0 and 1"),
        ("case.text", {"context": "fluid"}, "no column 'fluid'"),
        ("case.text", {"restrict": {"subtree": []}}, "restriction is empty"),
    ]:
        with pytest.raises(RetrieverError, match=message):
            normalize(frame, column, index, **options)

    labs = [("sugar", "U", None, {"fluid": "Urine", "tube": "1"}), ("sugar", "B", None, {"fluid": "Blood"})]
    retriever.Normalizer.build(ontology_of(U="first", B="second"), labs, model=index).save("labs")
    frame = spark.createDataFrame(
        [("Urine", "sugar", 1), ("Blood", "sugar", None)], "fluid string, text string, tube int"
    )
    coded = normalize(frame.coalesce(1), "text", "labs", context=["fluid", "tube"]).collect()
    assert [(row.fluid, row.concept_id) for row in coded] == [("Urine", "U"), ("Blood", "B")]

    frame = frame.withColumn("text", frame.text.substr(1, 4)).coalesce(1)
    coded = normalize(frame, "text", "labs", context=["fluid", "tube"], fast=True).collect()
    contexts = [{"fluid": "Urine", "tube": "1"}, {"fluid": "Blood"}]
    ask = partial(retriever.Normalizer.load("labs").normalize, ["suga"] * 2, context=contexts)
    assert [row.score for row in coded] == [found.score for found in ask(fast=True)] != [found.score for found in ask()]


def test_fast_mode_loads_no_transformer_in_a_worker(index, monkeypatch):
    pyspark = pytest.importorskip("pyspark", reason="the extra 'spark' is not installed")
    import pyarrow as pa

    from retriever import spark

    monkeypatch.setattr(pyspark.SparkFiles, "get", lambda archive: str(index))
    monkeypatch.setattr(spark, "limit_threads", lambda count: None)
    monkeypatch.setattr(spark, "_cached_engine", spark._cached_engine.__wrapped__)
    monkeypatch.setattr(StoredModel, "open", lambda *given: pytest.fail("The transformer was loaded."))
    request = request_of(None, {"fast": True})
    names = ["own", *request.columns(Engine.load(index, fast=True)).header]
    (batch,) = spark._answer_partition("index.zip", request, names, 1, [pa.record_batch({"own": [1], "t": ["a rash"]})])
    assert batch["concept_id"].to_pylist() == ["012"]


def test_client_only_pyspark_gets_the_message_about_spark_connect():
    pytest.importorskip("pyspark", reason="the extra 'spark' is not installed")
    assert "Spark Connect has no SparkContext" in subprocess.check_output(
        [sys.executable, "-c", CLIENT_ONLY], text=True
    )
