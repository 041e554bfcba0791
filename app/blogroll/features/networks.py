"""The pretrained networks of the `text` and `images` extras. Their libraries load only when one is used."""

import io
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from blogroll.arrays import Floats
from blogroll.errors import UnavailableError
from blogroll.features.projection import unit_rows
from blogroll.storage.pictures import FORMATS

Block = Literal["sentences", "pictures", "picture_classes"]
Network = Callable[[Sequence[bytes]], Floats]  # one row for each UTF-8 text or picture file

_TOKENS = 128
_DECODED_SIDE = 512


def missing_extra(block: Block) -> str | None:
    """Return what to tell the user if the block's libraries are not installed."""
    subject, extra, modules = (
        ("Sentence embeddings", "text", ("onnxruntime", "tokenizers"))
        if block == "sentences"
        else ("Pictures", "images", ("torch", "transformers"))
    )
    return (
        None
        if all(map(find_spec, modules))
        else f"{subject} need the `{extra}` extra: install blogroll[{extra}]."
    )


def load_network(block: Block, model: str) -> Network:
    """Load a model from a folder, or by its name on the Hugging Face Hub."""
    if message := missing_extra(block):
        raise UnavailableError(message)
    try:
        return _sentence_network(model) if block == "sentences" else _picture_network(model, block)
    except Exception as error:  # onnxruntime and tokenizers have no narrower base class
        cause = str(error).strip().partition("\n")[0]
        raise UnavailableError(f"The model {model} could not be loaded: {cause}") from error


def _sentence_network(model: str) -> Network:
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession, SessionOptions
    from tokenizers import Tokenizer

    def file(name: str) -> str:
        return str(Path(model, name)) if Path(model).is_dir() else hf_hub_download(model, name)

    tokenizer = Tokenizer.from_file(file("tokenizer.json"))
    tokenizer.enable_truncation(_TOKENS)
    tokenizer.enable_padding()
    options = SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # or it starves other requests
    session = InferenceSession(file("onnx/model.onnx"), options, providers=["CPUExecutionProvider"])

    def embed(texts: Sequence[bytes]) -> Floats:
        encodings = tokenizer.encode_batch([text.decode() for text in texts])
        ids = np.array([encoding.ids for encoding in encodings], np.int64)
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        tokens = session.run(None, {each.name: offered[each.name] for each in session.get_inputs()})[0]
        return unit_rows(np.einsum("btd,bt->bd", tokens, mask))

    return embed


def _picture_network(model: str, block: Block) -> Network:
    import torch
    import transformers
    from PIL import Image, ImageOps

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    classify = block == "picture_classes"
    loader = transformers.AutoModelForImageClassification if classify else transformers.AutoModel
    network = loader.from_pretrained(model, use_safetensors=True).eval()
    prepare = transformers.AutoImageProcessor.from_pretrained(model)

    def square(file: bytes) -> Image.Image:
        """Cropping first keeps a sliver of a picture from being scaled up to a vast one."""
        with Image.open(io.BytesIO(file), formats=FORMATS) as image:
            image.draft("RGB", (_DECODED_SIDE, _DECODED_SIDE))
            side = max(8, min(*image.size, _DECODED_SIDE))
            return ImageOps.fit(ImageOps.exif_transpose(image).convert("RGB"), (side, side))

    def embed(files: Sequence[bytes]) -> Floats:
        with torch.inference_mode():
            output = network(**prepare([square(file) for file in files], return_tensors="pt"))
        return (
            output.logits.softmax(dim=1).numpy()
            if classify
            else unit_rows(output.pooler_output.flatten(1).numpy())
        )

    return embed
