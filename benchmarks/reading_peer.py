"""medspaCy's ConText with its default rules. It reads sentences with a mention's place, and prints their statuses."""

import json
import sys

import medspacy
from loguru import logger

_STATUSES = {"absent": "is_negated", "historical": "is_historical", "hypothetical": "is_hypothetical"}

logger.remove()
nlp = medspacy.load(medspacy_enable=["medspacy_pyrush", "medspacy_context"])
answers = []
for sentence, start, end in json.load(sys.stdin):
    document = nlp(sentence)
    document.ents = [document.char_span(start, end, label="CONDITION", alignment_mode="expand")]
    (mention,) = nlp.get_pipe("medspacy_context")(document).ents
    answers.append([status for status, name in _STATUSES.items() if getattr(mention._, name)])
print(json.dumps(answers))
