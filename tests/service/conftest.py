import pytest
from releases import write_files
from serving import RELEASE, Service

from retriever import Normalizer, Ontology


@pytest.fixture(scope="session")
def meddra_index(tmp_path_factory, index):
    folder = tmp_path_factory.mktemp("meddra")
    Normalizer.build(Ontology.load(write_files(folder / "release", RELEASE)), model=index).save(folder / "index")
    return folder / "index"


@pytest.fixture
def serve(run, meddra_index):
    """Start services on one log in the test's folder."""
    started = []

    def start(*options, index=meddra_index, port=0):
        started.append(Service("--index", index, "--decisions", "log.sqlite", *options, port=port))
        return started[-1]

    yield start
    for service in started:
        service.kill()
        assert "Traceback" not in service.said
