"""Run the commands in a JSON list one after another, so that processes under torchrun import torch only once."""

import json
import sys

from retriever.cli import main
from retriever.training import curve

if __name__ == "__main__":
    curve.learning_curve = lambda records: b""
    for arguments in json.loads(sys.argv[1]):
        main(arguments, standalone_mode=False)
