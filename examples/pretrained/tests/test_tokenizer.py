"""softhalf-generate's token ids are those of Hugging Face's library."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from programs import SMOLLM2, download, refusal, run
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, processors, trainers
from tokenizers import pre_tokenizers as pre

SEED = int(os.environ.get("SOFTHALF_SEED", random.randrange(10**6)))
WORDS = """
The quick brown fox isn't I'LL we've naïve café Ångström straße İstanbul \ufb01ne e\u0301 A\u030a
日本語 한국어 \u1112\u1161\u11ab Привет مرحبا नमस्ते 🙂 👩\u200d👩\u200d👧 🇫🇷 ❤️
0 7 42 1234567 3.14 ½ ² ٣٤ Ⅷ , ... ?! — “ ' " \\ -x <s> </s> <| ▁ <0x41>
<|im_start|> <|im_end|> <|endoftext|> <tool> <tool>s
"""
BLANKS = " " * 20 + "\n\t\x0b\x04\x1c\x7f\x85\xa0\u180e\u200b\u2028\u3000\ufeff"
PIECES = [*WORDS.split(), *BLANKS, "  ", "     ", "\n\n", "\r\n"]
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def texts(chance, count, longest):
    return ["".join(chance.choices(PIECES, k=chance.randint(1, longest))) for _ in range(count)]


def bytes_after(pattern):
    spell = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    return pre.Sequence([pre.Split(Regex(pattern), "isolated"), spell])


# The normalizer, the pre-tokenizer and the model's options in each family's published file.
SENTENCEPIECE = {"byte_fallback": True, "fuse_unk": True, "unk_token": "<unk>"}
MARKS = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
FAMILIES = {
    "llama2": (MARKS, None, SENTENCEPIECE),
    "mistral": (None, pre.Metaspace(prepend_scheme="first", split=False), SENTENCEPIECE),
    "no byte fallback": (None, pre.Metaspace(), {"fuse_unk": True, "unk_token": "<unk>"}),
    "llama3": (None, bytes_after(LLAMA3), {"ignore_merges": True}),
    "qwen": (normalizers.NFC(), bytes_after(LLAMA3.replace("{1,3}", "")), {}),
}


def trained(family):
    normalizer, pre_tokenizer, options = FAMILIES[family]
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    story = (Path(__file__).parents[2] / "train/sample.txt").read_text().splitlines()
    trainer = trainers.BpeTrainer(
        vocab_size=900,
        special_tokens=["<unk>", "<s>", "</s>"],
        **({"limit_alphabet": 80} if "unk_token" in options else {}),
    )
    tokenizer.train_from_iterator(story + texts(random.Random(0), 100, 30), trainer)
    file = json.loads(tokenizer.to_str())
    for byte in range(256 if "byte_fallback" in options else 0):
        file["model"]["vocab"].setdefault(f"<0x{byte:02X}>", len(file["model"]["vocab"]))
    tokenizer = Tokenizer.from_str(json.dumps(file))
    tokenizer.add_tokens([AddedToken("<tool>", normalized=True), "<tool>s"])
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    return tokenizer


@pytest.fixture
def folder(tmp_path):
    shutil.copy(download(SMOLLM2) / "config.json", tmp_path)
    return tmp_path


@pytest.mark.parametrize("family", [SMOLLM2, "openai-community/gpt2", *FAMILIES])
def test_token_ids(folder, family):
    print("seed", SEED)
    path = folder / "tokenizer.json"
    if family in FAMILIES:
        trained(family).save(str(path))
    else:
        shutil.copy(download(family) / path.name, path)
    reference = Tokenizer.from_file(str(path))
    chance = random.Random(SEED)
    for text in ["", " " * 50_000 + "x", *texts(chance, 15, 4), *texts(chance, 3, 4000)]:
        done = run("softhalf-generate", folder, "--tokenize", "--prompt", text)
        assert done.returncode == 0, done.stderr
        assert list(map(int, done.stdout.split())) == reference.encode(text).ids, text[:200]


def test_other_tokenizers_and_other_encodings_are_refused_by_name(folder):
    def message(text="a"):
        tokenizer.save(str(folder / "tokenizer.json"))
        return refusal("softhalf-generate", folder, "--prompt", text)

    tokenizer = trained("qwen")
    assert "not UTF-8" in message("café".encode("latin-1"))
    tokenizer.normalizer = normalizers.Lowercase()
    assert "tokenizer.json: the normalizer Lowercase is not supported" in message()
    tokenizer = Tokenizer(models.Unigram())
    assert "the model Unigram is not supported" in message()
