"""Today's code opens what each release stored, gives the same answers, and keeps its interface. See pin.py."""

import json
import re
import shutil
from pathlib import Path

import pytest
from released.observe import OBSERVERS, interface

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/stored.zip"))
# Another processor rounds differently. In int8 that can move an activation by a whole step.
TOLERANCES = {"int8": 0.01}


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    """A release's folder. What it stored is unpacked in the current one."""
    shutil.unpack_archive(request.param / "stored.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    return request.param


def leaves(value, path=""):
    """Each plain value of nested JSON by its path, and each list's length."""
    if isinstance(value, list):
        value = {"length": len(value), **dict(enumerate(value))}
    if not isinstance(value, dict):
        return {path: value}
    return {at: leaf for key, inner in value.items() for at, leaf in leaves(inner, f"{path}/{key}").items()}


@pytest.mark.parametrize("name", OBSERVERS)
def test_what_a_release_stored_gives_the_same_answers(release, name):
    then = leaves(json.loads((release / f"{name}.json").read_bytes()))
    now = leaves(json.loads(json.dumps(OBSERVERS[name]())))
    # The release coded texts with words that their answer leaves out. That is flagged now, and so not `auto`.
    corrected = {path.rpartition("/flags/")[0] for path, value in now.items() if str(value).startswith("left_out:")}
    if name == "classifier":  # It takes "blood pressure lower" for an increase.
        corrected |= {path.rpartition("/flags/")[0] for path, value in now.items() if value == "opposite"}
    then = {
        path: value for path, value in then.items() if re.sub("/(decision|flags/length)$", "", path) not in corrected
    }
    # A field that was added since is not compared.
    assert {path: now.get(path, "(missing)") for path in then} == pytest.approx(then, abs=TOLERANCES.get(name, 2e-4))


def test_no_command_option_name_parameter_or_route_is_removed_or_changed(release):
    assert sorted(set((release / "interface.txt").read_text().splitlines()) - interface()) == []
