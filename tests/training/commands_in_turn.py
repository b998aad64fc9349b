"""Run the commands in a JSON list one after another, so that processes under torchrun import torch only once."""

import gc
import importlib
import json
import sys

from retriever.cli import main
from retriever.training import curve

if __name__ == "__main__":
    # The same two savings as in conftest.py.
    curve.learning_curve = lambda records: b""
    gc.disable()
    importlib.import_module("retriever.training.run")
    gc.freeze()
    gc.enable()
    for arguments in json.loads(sys.argv[1]):
        main(arguments, standalone_mode=False)
