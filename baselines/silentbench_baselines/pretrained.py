"""Models from the Hugging Face hub, or from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import try_to_load_from_cache

from silentbench import BenchError

WHISPER_SECONDS, WHISPER_TOKENS = 30, 440  # of one window, and at most in its text
# Half as much again as fast Mandarin needs, which has more tokens a second than English.
TOKENS_PER_SECOND, SPARE_TOKENS = 15, 10
TRAINING_MASK = "masked_spec_embed"  # Many sound models of wav2vec 2.0's kind are saved without it.


@contextmanager
def fetching(name: str, setting: str) -> Iterator[None]:
    """Load `name` quietly in this block, or stop. `setting` is the override that names it."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        raise BenchError(
            f"The model '{name}' cannot be had ({cause}). Nothing stands in for it. Download it, "
            f"and name its folder with {setting}=FOLDER."
        ) from error


def load_weights(
    kind: Any, name: str, used: str = "", dtype: Any = torch.float32, **options: Any
) -> Any:
    """`kind.from_pretrained`, which by itself would keep a file's float16, slow on a CPU, and fill
    absent weights at random. Only those whose names start with `used` must be there."""
    model, report = kind.from_pretrained(
        name,
        dtype=dtype,
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # so that the report names them
        trust_remote_code=False,
        **options,
    )
    absent = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    masks = {key for key in absent if key.endswith(TRAINING_MASK)}
    if lacking := sorted(key for key in absent - masks if key.startswith(used)):
        raise BenchError(
            f"The model '{name}' lacks {len(lacking):,} of the weights that {type(model).__name__} "
            f"needs, such as {lacking[0]}, or has them in another size. It may be trained for "
            "another job, or saved by another toolkit. Name one that is whole."
        )
    for key in masks:  # It was left uninitialised.
        delattr(model.get_submodule(key.rpartition(".")[0]), TRAINING_MASK)
    return model


def revision(name: str) -> str | None:
    """The commit of a model that came from the hub."""
    config = None if Path(name).exists() else try_to_load_from_cache(name, "config.json")
    return Path(config).parent.name if isinstance(config, str) else None


def most_tokens(seconds: float) -> int:
    """That Whisper may write for one window."""
    return min(round(TOKENS_PER_SECOND * seconds) + SPARE_TOKENS, WHISPER_TOKENS)


def prefer_plain_attention(model: Any) -> None:
    """On a CPU, torch's fused attention gains nothing from bfloat16, and plain products do."""
    if any(each.is_cpu and each.dtype == torch.bfloat16 for each in model.parameters()):
        model.set_attn_implementation("eager")
