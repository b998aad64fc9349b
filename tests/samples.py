"""Invented data and tiny models."""

import csv
import string
from pathlib import Path
from random import Random

from retriever import Concept, Ontology, Synonym
from retriever.language.wordlists import rows_of

TERMS = """\
id,name,synonyms,parents,alt_ids
007,Asthenia,weakness|lack of energy,Asthenic conditions,A7
008,Malaise,feeling unwell,Asthenic conditions,
NA,Headache,head pain|cephalgia,Pain,
None,Alopecia,hair loss,Skin,
010,Nausea,feeling sick|cold,Gut,
011,Chills,cold|shivering,General,
012,Rash,,Skin,
"""

CLINIC = {
    "headache": "Headache",
    "menarche": "Menarche",
    "anorexia": "Anorexia|Loss of appetite",
    "alopecia": "Alopecia|Hair loss|Baldness",
    "insomnia": "Insomnia|Can't sleep",
    "hyper": "Hyperkalaemia",
    "weight": "Weight increased",
    "left": "Left ventricular failure",
    "type1": "Diabetes mellitus type 1",
    "diarrhoea": "Diarrhoea",
    "abdominal": "Abdominal pain",
    "leukaemia": "Acute lymphocytic leukaemia|ALL",
    "all": "All",
    "gap": "Gingival abscess periodontal|GAP",
    "nausea": "Nausea",
    "vomiting": "Vomiting",
    "hand": "Pain in hand",
    "foot": "Pain in feet",
    "neck": "Neck pain",
    "back": "Back pain",
    "hfmd": "Hand-foot-and-mouth disease",
    "E11.9": "Gout",
}

MEDDRA = {
    "pt.asc": [
        "90000010$Céphalée$$90000001$$$$$$$$",
        "90000020$Œdème des paupières$$90000002$$$$$$$$",
    ],
    "llt.asc": [
        "90000010$Céphalée$90000010$$$$$$$Y$$",
        "90000011$Mal de tête$90000010$$$$$$$Y$$",
        "90000012$Mal de tête SAI$90000010$$$$$$$N$$",
        '90000013$Douleur "en casque"$90000010$$$$$$$Y$$',
        "90000020$Œdème des paupières$90000020$$$$$$$Y$$",
        "90000021$Paupières gonflées$90000020$$$$$$$Y$$",
    ],
    "mdhier.asc": [
        "90000010$90000110$90000210$90000001$Céphalée$Céphalées NCA$Maux du crâne$Nerfs$Nerf$$90000001$Y$",
        "90000020$90000120$90000220$90000003$Œdème des paupières$Gonflements$Derme$Peau$Peau$$90000002$N$",
        "90000020$90000130$90000230$90000002$Œdème des paupières$Paupières$Annexes de l'œil$Yeux$Yeux$$90000002$Y$",
    ],
    "meddra_release.asc": ["99.1$French$$$$"],
}


def write_meddra(folder, encoding="cp1252", files=MEDDRA):
    folder.mkdir(parents=True)
    for name, lines in files.items():
        (folder / name).write_bytes("".join(f"{line}\r\n" for line in lines).encode(encoding))
    return folder


def ontology_of(**names):
    """ontology_of(A="name|synonym|synonym", ...)"""
    split = {concept_id: texts.split("|") for concept_id, texts in names.items()}
    return Ontology(Concept(i, texts[0], tuple(map(Synonym, texts[1:]))) for i, texts in split.items())


def write_bert(folder, *, pooler=True, seed=0, half=False):
    """A random BERT that spells words letter by letter, saved as a plain Hugging Face checkpoint."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = string.ascii_lowercase + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters), *string.punctuation]
    BertTokenizer(vocab={token: at for at, token in enumerate(tokens)}, model_max_length=64).save_pretrained(folder)
    torch.manual_seed(seed)
    config = BertConfig(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=64,
    )
    model = BertModel(config, add_pooling_layer=pooler)
    with torch.no_grad():
        # Letters outweigh their places, so that similar spellings get similar vectors.
        model.embeddings.word_embeddings.weight *= 5
    (model.half() if half else model).save_pretrained(folder)
    return folder


def write_language_model(folder, kind):
    """A random "gpt2" or "t5" that reads lower-case letters one by one."""
    import torch
    import transformers
    from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers

    tokens = ["<pad>", "</s>", "<unk>", *string.ascii_lowercase, *string.digits, *" \n:<>/"]
    tokenizer = Tokenizer(models.WordLevel({token: at for at, token in enumerate(tokens)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Split(Regex(r"INPUT|MEANING|normalize|[\s\S]"), "isolated")
    tokenizer.decoder = decoders.Fuse()
    special = {"eos_token": "</s>", "unk_token": "<unk>", **({"bos_token": "</s>"} if kind == "gpt2" else {})}
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **special).save_pretrained(folder)
    torch.manual_seed(0)
    ids = {"vocab_size": len(tokens), "eos_token_id": 1}
    if kind == "gpt2":
        config = transformers.GPT2Config(n_embd=48, n_layer=1, n_head=4, n_positions=160, bos_token_id=1, **ids)
        transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    else:
        sizes = {"d_model": 32, "d_kv": 8, "d_ff": 64, "num_layers": 1, "num_heads": 4}
        config = transformers.T5Config(**sizes, decoder_start_token_id=0, **ids)
        transformers.T5ForConditionalGeneration(config).save_pretrained(folder)
    return folder


def word(random):
    return "".join(random.choices(string.ascii_lowercase, k=5))


def write_corpus(folder, seed=0):
    """An ontology of 40 concepts and coded splits. A concept's texts share a word that its name lacks."""
    random = Random(0)
    concepts = [(f"C{n}", word(random), word(random)) for n in range(40)]
    lines = [f"{i},{name},{'|'.join(f'{cue} {word(random)}' for _ in range(6))},G{i[-1]}" for i, name, cue in concepts]
    folder.mkdir(exist_ok=True, parents=True)
    (folder / "terms.csv").write_text("\n".join(["id,name,synonyms,parents", *lines]))
    random = Random(seed + 1)
    for part, rows, known in (("train", 240, 30), ("test", 60, 40)):
        drawn = random.choices(concepts[:known], k=rows)
        lines = [f"{cue} {word(random)[:3]},{i},{seed}{part}{n // 3}" for n, (i, _, cue) in enumerate(drawn)]
        (folder / f"{part}.csv").write_text("\n".join(["text,concept,document", *lines]))
    return folder


FILLERS = [word for row in rows_of("modifiers") for word in row["words"].split("|") if row["kind"] == "severity"]
FILLERS = [word for word in FILLERS if word.isalpha() and len(word) < 8]


def noisy_rows(ontology, count, seed, miscoded=0.0):
    """Coded texts for `write_corpus`. A third of them have only two letters of their concept's cue."""
    random, concepts, rows = Random(seed), list(ontology), []
    for n in range(count):
        concept = random.choice(concepts)
        cue = concept.synonyms[0].text[: random.choice([2, 5, 5])]
        label = random.choice(concepts) if random.random() < miscoded else concept
        filler = random.choice(FILLERS)
        rows.append((f"{cue}{word(random)[: 5 - len(cue)]} {filler}", label.id, f"{seed}.{n // 3}"))
    return rows


def write_rows(path, rows):
    with Path(path).open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([("text", "concept", "document")[: len(rows[0])], *rows])
    return path
