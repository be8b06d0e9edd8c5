"""Trains tiny tokenizers, and lays each out in the files of one family of models."""

import json
from typing import Any

import text_samples as samples
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers

Files = dict[str, Any]

LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+"
    r"|\s+(?!\S)|\s+"
)
CHATML_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
LLAMA_TOKENS = ["<unk>", "<s>", "</s>"]
LLAMA_NAMES = {"unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}


class Vocabulary:
    """Tokens and merges, learnt across word boundaries so that a cut in the wrong place changes the ids."""

    def __init__(self, corpus: list[str], merges: int, byte_level: bool) -> None:
        tokenizer = Tokenizer(models.BPE())
        alphabet = sorted(set("".join(corpus).replace(" ", "▁")))
        tokenizer.normalizer = normalizers.Replace(" ", "▁")
        if byte_level:
            alphabet = pre_tokenizers.ByteLevel.alphabet()
            tokenizer.normalizer = normalizers.ByteLevel()
        trainer = trainers.BpeTrainer(
            vocab_size=len(alphabet) + merges, initial_alphabet=alphabet, max_token_length=8, show_progress=False
        )
        tokenizer.train_from_iterator(corpus, trainer)
        model = json.loads(tokenizer.to_str())["model"]
        self.tokens: list[str] = list(model["vocab"])
        self.merges: list[tuple[str, str]] = [(left, right) for left, right in model["merges"]]

    def tokenizer(self, first: list[str], **options: Any) -> Any:
        """A tokenizer whose vocabulary begins with these tokens."""
        ids = {token: i for i, token in enumerate(dict.fromkeys(first + self.tokens))}
        return Tokenizer(models.BPE(ids, self.merges, **options))


def byte_level(vocabulary: Vocabulary, special: list[str], *splits: Any, **options: Any) -> Any:
    # No merge makes the first token, so only ignore_merges can reach it.
    tokenizer = vocabulary.tokenizer(["Ġsword"], ignore_merges=options.pop("ignore_merges", False))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [*splits, pre_tokenizers.ByteLevel(**{"add_prefix_space": False, **options})]
    )
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(special)
    return tokenizer


def sentencepiece(vocabulary: Vocabulary, special: list[str], dummy_prefix: bool = True) -> Any:
    first = special + [f"<0x{byte:02X}>" for byte in range(256)]
    tokenizer = vocabulary.tokenizer(first, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    prepend, strip = ([normalizers.Prepend("▁")], [decoders.Strip(" ", 1, 0)]) if dummy_prefix else ([], [])
    tokenizer.normalizer = normalizers.Sequence([*prepend, normalizers.Replace(" ", "▁")])
    tokenizer.decoder = decoders.Sequence(
        [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse(), *strip]
    )
    tokenizer.add_special_tokens(special)
    tokenizer.post_processor = framed(tokenizer, f"{special[1]} $A")
    return tokenizer


def framed(tokenizer: Any, template: str) -> Any:
    tokens = [(token, tokenizer.token_to_id(token)) for token in template.split() if token != "$A"]
    return processors.TemplateProcessing(single=template, special_tokens=tokens)


def folder(tokenizer: Any, model_type: str, tokenizer_class: str, **config: Any) -> Files:
    saved = json.loads(tokenizer.to_str())
    listed = {token["id"]: {key: token[key] for key in token if key != "id"} for token in saved["added_tokens"]}
    return {
        "tokenizer.json": saved,
        "tokenizer_config.json": {"tokenizer_class": tokenizer_class, "added_tokens_decoder": listed, **config},
        "config.json": {"model_type": model_type},
    }


def gpt2(vocabulary: Vocabulary) -> Files:
    """The oldest layout: no class, no model type, merges as strings, and tokens in two files of their own."""
    files = folder(byte_level(vocabulary, ["<|endoftext|>"]), "gpt2", "")
    model = files["tokenizer.json"]["model"]
    model["merges"] = [" ".join(pair) for pair in model["merges"]]
    del model["type"]
    return files | {
        "tokenizer_config.json": {"add_bos_token": True, "clean_up_tokenization_spaces": True},
        "added_tokens.json": {"<new>": len(model["vocab"]) + 1},
        "special_tokens_map.json": {"pad_token": {"content": "<left>", "lstrip": True, "normalized": False}},
    }


def smollm2(vocabulary: Vocabulary) -> Files:
    """Its class drops the Digits step of its file."""
    tokenizer = byte_level(vocabulary, CHATML_TOKENS, pre_tokenizers.Digits(individual_digits=True))
    return folder(tokenizer, "llama", "GPT2Tokenizer", eos_token="<|im_end|>", chat_template=samples.CHATML)


def llama3(vocabulary: Vocabulary) -> Files:
    words = pre_tokenizers.Split(Regex(LLAMA3_WORDS), "isolated")
    tokenizer = byte_level(vocabulary, ["<s>", "</s>", "<|eot_id|>"], words, use_regex=False, ignore_merges=True)
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), framed(tokenizer, "<s> $A")])
    files = folder(
        tokenizer, "llama", "PreTrainedTokenizerFast", bos_token="<s>", eos_token="</s>", chat_template="old"
    )
    return files | {"chat_template.jinja": samples.DATED}


def qwen(vocabulary: Vocabulary) -> Files:
    """Its model type overrules the class that its config names."""
    tokenizer = byte_level(vocabulary, CHATML_TOKENS)
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in ("<think>", "</think>")])
    return folder(tokenizer, "qwen2", "LlamaTokenizerFast", eos_token="<|im_end|>", chat_template=samples.THINKING)


def flags(vocabulary: Vocabulary) -> Files:
    """Every flag of an added token, and a byte-level file that claims to be a LlamaTokenizer."""
    tokenizer = byte_level(vocabulary, ["<s>", "</s>"], pre_tokenizers.Digits(), add_prefix_space=True)
    tokenizer.normalizer = normalizers.NFKC()
    tokenizer.post_processor = framed(tokenizer, "<s> $A </s>")
    tokenizer.add_tokens([AddedToken("<left>", lstrip=True), AddedToken("<right>", rstrip=True, normalized=False)])
    tokenizer.add_tokens([AddedToken("<both>", lstrip=True, rstrip=True), AddedToken("word", single_word=True)])
    tokenizer.add_tokens(["＜wide＞", "<new>", "<new>er"])
    return folder(tokenizer, "llama", "LlamaTokenizer", additional_special_tokens=["<late>"])


def llama2(vocabulary: Vocabulary, **config: Any) -> Files:
    """Its class swaps the Prepend normalizer of its file for a Metaspace step."""
    tokenizer = sentencepiece(vocabulary, LLAMA_TOKENS)
    return folder(tokenizer, "llama", "LlamaTokenizer", chat_template=samples.INSTRUCT, **config)


def mistral(vocabulary: Vocabulary) -> Files:
    tokenizer = sentencepiece(vocabulary, LLAMA_TOKENS)
    tokenizer.normalizer = None
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    templates = [{"name": "tool_use", "template": "other"}, {"name": "default", "template": samples.INSTRUCT}]
    return folder(tokenizer, "mistral", "LlamaTokenizer", legacy=True, chat_template=templates, **LLAMA_NAMES)


def phi3(vocabulary: Vocabulary) -> Files:
    tokenizer = sentencepiece(vocabulary, LLAMA_TOKENS)
    tokenizer.add_special_tokens([AddedToken(token, rstrip=True, special=True) for token in ("<|end|>", "<|user|>")])
    tokenizer.add_tokens(["<new>"])
    return folder(tokenizer, "phi3", "LlamaTokenizer", chat_template=samples.TAGGED, **LLAMA_NAMES)


def gemma(vocabulary: Vocabulary) -> Files:
    special = ["<pad>", "<bos>", "<eos>", "<unk>", "<start_of_turn>", "<end_of_turn>"]
    tokenizer = sentencepiece(vocabulary, special, dummy_prefix=False)
    tokenizer.add_tokens([AddedToken(token, normalized=False) for token in ("\n", "\n\n", "▁▁")])
    return folder(tokenizer, "gemma3_text", "GemmaTokenizer", chat_template=samples.TURNS)


def metaspace(vocabulary: Vocabulary) -> Files:
    """Split into words, and with no bytes to fall back on."""
    tokenizer = vocabulary.tokenizer(["<unk>"], unk_token="<unk>", fuse_unk=True)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(".", "merged_with_previous"), pre_tokenizers.Metaspace()]
    )
    tokenizer.decoder = decoders.Metaspace()
    return folder(tokenizer, "llama", "TokenizersBackend", unk_token="<unk>")


def shapes(corpus: list[str], merges: int) -> dict[str, Files]:
    of_bytes, of_characters = Vocabulary(corpus, merges, byte_level=True), Vocabulary(corpus, merges, byte_level=False)
    return {
        **{shape.__name__: shape(of_bytes) for shape in (gpt2, smollm2, llama3, qwen, flags)},
        **{shape.__name__: shape(of_characters) for shape in (mistral, phi3, gemma, metaspace)},
        "llama2": llama2(of_characters),
        "llama2-legacy": llama2(of_characters, legacy=True),
        "llama2-no-prefix": llama2(of_characters, add_prefix_space=False),
    }
