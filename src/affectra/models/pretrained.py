"""Loading from the Hugging Face hub or a folder: quietly, and with no pickle and no custom code."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers

from affectra.errors import AffectraError


def pretrained_config(name: str) -> Any:
    with loading(name):
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)


def pretrained_model(name: str, config: Any, auto: Any = transformers.AutoModel) -> Any:
    with loading(name):
        return auto.from_pretrained(
            name, config=config, dtype=torch.float32, use_safetensors=True, trust_remote_code=False
        )


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Hush the report of unused weights, and turn a failure into advice."""
    logging = transformers.logging
    verbosity, showed_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError) as error:
        raise AffectraError(
            f"can't load the encoder '{name}'. {str(error).partition(chr(10))[0]}\n"
            "  Give a Hugging Face name, or a folder with config.json, model.safetensors and, for "
            "text, tokenizer.json. The recipes 'tfidf' and 'linear' need no download."
        ) from error
    finally:
        logging.set_verbosity(verbosity)
        if showed_bars:
            logging.enable_progress_bar()
