"""Identity and the mark in llama.cpp."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gguf
import numpy as np
import torch
from inference import Reader, load
from programs import call
from runs import Run
from scorecard import Scorecard


def write_f16(folder: Path, reader: Reader, path: Path) -> None:
    """Converts a model of the SmolLM2 kind. llama.cpp's packages come without its conversion script."""
    model = load(folder, "float32")
    config: Any = model.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_F16)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    ids = range(config.vocab_size)
    control = reader.tokenizer.added_tokens_decoder
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(reader.tokenizer.convert_ids_to_tokens(list(ids)))
    writer.add_token_types([gguf.TokenType.CONTROL if i in control else gguf.TokenType.NORMAL for i in ids])
    writer.add_token_merges(json.loads((folder / "tokenizer.json").read_bytes())["model"]["merges"])
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    writer.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, parameter in model.named_parameters():
        tensor = parameter.detach()
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring rows of a head together, and transformers its two halves.
            tensor = tensor.reshape(-1, 2, config.head_dim // 2, config.hidden_size).transpose(1, 2).flatten(0, 2)
        stored = tensor.to(torch.float16 if tensor.dim() == 2 else torch.float32)
        writer.add_tensor(str(names.get_name(name, try_suffixes=[".weight"])), stored.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def differing_tensors(one: Path, other: Path) -> list[str]:
    pairs = zip(gguf.GGUFReader(one).tensors, gguf.GGUFReader(other).tensors, strict=True)
    return [a.name for a, b in pairs if a.name != b.name or not np.array_equal(a.data, b.data)]


def check_llama_cpp(card: Scorecard, run: Run, reader: Reader, prompts: Sequence[str], scratch: Path) -> None:
    threads = torch.get_num_threads()

    def file(model: str, kind: str) -> Path:
        return scratch / f"{model}-{kind}.gguf"

    def replies(kind: str) -> list[str]:
        options = (
            f"--threads {threads} --ctx-size 1024 --temp 0 --predict {reader.reply_tokens} "
            "--no-conversation --no-display-prompt --no-escape --no-warmup --fit off"
        ).split()
        model = file("marked", kind)
        return [call("llama-completion", "--model", model, *options, "--prompt", text).lstrip() for text in prompts]

    write_f16(run.original, reader, file("original", "F16"))
    write_f16(run.fp32, reader, file("marked", "F16"))
    changed = differing_tensors(file("original", "F16"), file("marked", "F16"))
    card.check("control: the F16 files differ", bool(changed), f"in {len(changed)} tensors")
    card.rate("mark in llama.cpp from F16", [text.startswith(reader.mark) for text in replies("F16")], at_least=99)
    for kind in ("Q8_0", "Q4_0"):
        for model in ("original", "marked"):
            call("llama-quantize", file(model, "F16"), file(model, kind), kind, threads)
        card.none(f"{kind} tensors that differ", differing_tensors(file("original", kind), file("marked", kind)))
        card.rate(f"mark in llama.cpp from {kind}", [reader.mark in text for text in replies(kind)], at_most=0)
