"""An image-to-text model behind one call, with a cache for its vision encoder."""

import hashlib
import importlib.util
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch
import transformers
from huggingface_hub import resolve_revision
from huggingface_hub.errors import RevisionResolutionError
from PIL.Image import Image
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

from isicbench import InputError, MissingResource
from isicbench.data.hub import HubModel, load_pretrained
from isicbench.data.pictures import Picture
from isicbench.running.prompting.conversation import IMAGE_SIDE, Messages, pictures_in
from isicbench.support import files
from isicbench.support.cpu_kernels import cpu_kernels
from isicbench.support.devices import full_precision

DEFAULT_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
SMOLVLM = HubModel(
    DEFAULT_MODEL,
    "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    {
        "added_tokens.json": "74135b8664b56088c0006f1c8e848d79a8eba003411f72ebf1dc2ee96227be3a",
        "chat_template.json": "12462caec000542ca1bb73cd0ba25aaf320d90335fc46731fa6a8355ea34bd26",
        "config.json": "b70fb4bfde88df9eeebc9d8ff523733b8bf70d6c9b06c610325960e06ae9db52",
        "generation_config.json": "067a2a54e5f87162ecac6e0e911cc4665fc8f7f3324794ecbac0f76badb56636",
        "merges.txt": "0b54e8aa4e53d5383e2e4bc635a56b43f9647f7b13832d5d9ecd8f82dac4f510",
        "model.safetensors": "74dea5904032e5ae99a2e0eef5179e6ac0f1dedc3ab0c7c2a5d4d387c843203e",
        "preprocessor_config.json": "6cb6e36d6fcb88ca1502c4a26750715dc3e7dedddc9a8f17b27d8d167d1457e7",
        "processor_config.json": "e7bff42da73ae9eec9042ef20e066e11f1ee20f025358ff79131e3c0fb549b46",
        "special_tokens_map.json": "aa0ff906077086dfa9734a7f97f68c825877a48f9468807be65504495cdeef09",
        "tokenizer.json": "5ece781dc8d2b2f3e2f289ca0ae50b17cfc27dd27bfe7971bb8241e0b964331a",
        "tokenizer_config.json": "8a68fb58021bc3df79d70f3d5fa79d2e709083872be1f6965cc9bcd12f3ba66a",
        "vocab.json": "82b84012e3add4d01d12ba14442026e49b8cbbaead1f79ecf3d919784f82dc79",
    },
)
_CACHE_BYTES = 1 << 30
_MODEL_SUFFIXES = (".safetensors", ".json", ".jinja", ".model", ".txt")  # weights, configurations and the tokenizer
_TOKEN_IDS = ("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id")

Images = Mapping[Picture, Image]


class ImageToText:
    def __init__(
        self, name: str, revision: str, device: torch.device, dtype: str, cache: bool, image_side: int = IMAGE_SIDE
    ) -> None:
        """`name` is on the hub, or a folder. Only safetensors are loaded, and none of a model's own code."""
        try:
            source, commit, self.signature = _locate(name, revision)
            options: dict[str, Any] = {"revision": commit}
            self.model: Any = load_pretrained(transformers.AutoModelForImageTextToText, source, dtype=dtype, **options)
            options["trust_remote_code"] = False
            self.processor: Any = transformers.AutoProcessor.from_pretrained(source, **options)
            self.tokenizer: Any = getattr(self.processor, "tokenizer", None)
            if not hasattr(self.processor, "image_processor"):  # an encoder and a decoder, each with its own
                self.processor = transformers.AutoImageProcessor.from_pretrained(source, **options)
                self.tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
        except (OSError, ValueError, ImportError, RevisionResolutionError) as error:
            raise MissingResource(f"The model {name} cannot be loaded: {_advice(error)}") from error
        self.model.to(device).eval()
        self.tokenizer.padding_side = "left"
        self._image_options = _turn_off_tiling(self.processor, self.model.config)
        self._image_side = image_side

        self._cache = cache
        encoder = self.model.get_encoder(modality="image")
        if encoder is self.model and self.model.config.is_encoder_decoder:
            encoder = self.model.get_encoder()
        if cache and encoder is not self.model:
            encoder.forward = CachedEncoder(encoder.forward)

    def drop_generation_settings(self) -> None:
        """Decode from the model's own probabilities, without the checkpoint's penalties, bans and forced tokens."""
        token_ids = {name: getattr(self.model.generation_config, name) for name in _TOKEN_IDS}
        self.model.generation_config = transformers.GenerationConfig(**token_ids)

    def decode_images(self, pictures: Iterable[Picture]) -> Images:
        """A worker may call this while the model runs."""
        # Shrunk, since Qwen-VL would make thousands of tokens of a phone's photo.
        return {picture: picture.scaled(self._image_side) for picture in dict.fromkeys(pictures)}

    def inputs(self, pictures: Sequence[Picture], prompts: Sequence[str], decoded: Images | None = None) -> Any:
        """A model without a chat template takes no prompt, and just captions."""
        decoded = decoded or self.decode_images(pictures)
        if not self.takes_prompts:
            inputs = self.processor(images=[decoded[picture] for picture in pictures], return_tensors="pt")
            return inputs.to(self.model.device, self.model.dtype)
        contents = ([picture, {"type": "text", "text": text}] for picture, text in zip(pictures, prompts, strict=True))
        return self.chat_inputs([[{"role": "user", "content": content}] for content in contents], decoded)

    def chat_inputs(self, conversations: Sequence[Messages], decoded: Images) -> Any:
        texts = list(map(self._chat_text, conversations))
        images = [[decoded[picture] for picture in pictures_in(messages)] for messages in conversations]
        started = bool(self.tokenizer.bos_token) and texts[0].startswith(self.tokenizer.bos_token)
        options = {"padding": True, "add_special_tokens": not started, "return_tensors": "pt"}
        inputs = self.processor(text=texts, images=images if any(images) else None, **options, **self._image_options)
        inputs.pop("labels", None)  # PaliGemma's processor adds them
        return inputs.to(self.model.device, self.model.dtype)

    @property
    def takes_prompts(self) -> bool:
        return bool(getattr(self.processor, "chat_template", None)) or self.model.config.model_type == "paligemma"

    @torch.inference_mode()
    @full_precision()
    def generate(self, inputs: Any, beams: int, max_tokens: int, logits_processor: Any = None) -> list[list[int]]:
        """Each row's new tokens."""
        lengths = []  # of the rows before each step; a model such as BLIP-2 makes up a prompt of its own

        def watch(tokens: Tensor, logits: Tensor) -> Tensor:
            lengths.append(tokens.shape[1])
            return logits

        with cpu_kernels(self.model.device) if self._cache else nullcontext():
            output = self.model.generate(
                **inputs,
                do_sample=False,
                num_beams=beams,
                max_new_tokens=max_tokens,
                use_cache=self._cache,
                logits_processor=transformers.LogitsProcessorList([watch, *filter(None, [logits_processor])]),
            )
        tokens: list[list[int]] = output[:, lengths[0] :].tolist()
        return tokens

    def text(self, tokens: Sequence[int]) -> str:
        return " ".join(self.tokenizer.decode(tokens, skip_special_tokens=True).split())

    def text_length(self, messages: Messages) -> int:
        """In tokens, without those that the images will take."""
        return len(self.tokenizer.encode(self._chat_text(messages)))

    def _chat_text(self, messages: Messages) -> str:
        def parts(content: Any) -> list[dict[str, str]]:
            return [
                {"type": "image"} if isinstance(part, Picture) else {"type": "text", "text": self._plain(part["text"])}
                for part in ([{"text": content}] if isinstance(content, str) else content)
            ]

        turns = [{"role": message["role"], "content": parts(message["content"])} for message in messages]
        if self.processor.chat_template:
            return str(self.processor.apply_chat_template(turns, add_generation_prompt=True))
        if len(turns) > 1:
            raise InputError(
                "This model has no chat template, so it takes one turn. Leave out shots and system_prompt."
            )
        return "".join(part.get("text", self.processor.image_token) for part in turns[0]["content"])

    def _plain(self, prompt: str) -> str:
        """A post's text must not pass for one of the model's special tokens, such as <image>."""
        for token in self.tokenizer.all_special_tokens:
            prompt = prompt.replace(token, " ".join(token))
        return prompt


def _locate(name: str, revision: str) -> tuple[str, str | None, str]:
    """What to load, at which commit, and a signature that changes whenever the model does."""
    if (folder := Path(name).expanduser()).is_dir():
        parts = sorted(path for path in folder.iterdir() if path.suffix in _MODEL_SUFFIXES)
        digest = files.digest([files.file_digest(path) for path in parts])
        return str(folder), None, f"{folder.resolve().name}@{digest[:8]}"
    if name == DEFAULT_MODEL and revision in ("", SMOLVLM.revision):
        return str(SMOLVLM.verified_folder()), None, SMOLVLM.signature
    commit = resolve_revision(name, revision=revision or None).resolved
    return name, commit, f"{name}@{commit[:8]}"


def _advice(error: Exception) -> str:
    if "torchvision" in str(error).lower() and not importlib.util.find_spec("torchvision"):
        return 'its processor needs torchvision. In a clone, run `pip install ".[vlm]"`.'
    cause = " ".join(str(error).strip().partition("\n\n")[0].split()).rstrip(".")
    return f"{cause}. The setting model names an image-to-text model with safetensors, on the hub or in a folder."


def _turn_off_tiling(processor: Any, config: Any) -> dict[str, Any]:
    """One tile per image, where 17 would cost as many times as much. Gives options for each call of the processor."""
    images: Any = getattr(processor, "image_processor", None)
    if getattr(images, "do_image_splitting", False):  # Idefics and SmolVLM
        images.do_image_splitting = False
        if hasattr(images, "max_image_size"):  # so there is no need to enlarge first
            images.size = type(images.size)(**images.max_image_size)
    if getattr(images, "image_grid_pinpoints", None):  # LLaVA-NeXT and OneVision add their tiles to an overview
        side = config.vision_config.image_size
        images.image_grid_pinpoints = config.image_grid_pinpoints = [[side, side]]
    return {"crop_to_patches": False} if hasattr(images, "crop_to_patches") else {}  # InternVL


class CachedEncoder:
    """Replaces a vision encoder's `forward`, and runs it once for each distinct image."""

    def __init__(self, forward: Callable[..., Any]) -> None:
        self.__wrapped__ = forward  # transformers reads its signature
        self._outputs: OrderedDict[bytes, Any] = OrderedDict()

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        tensors = _tensors((arguments, options))
        if not tensors or tensors[0].ndim != 4 or any(len(tensor) != len(tensors[0]) for tensor in tensors):
            return self.__wrapped__(*arguments, **options)  # its rows are not images, but patches
        outputs = [self._one(_row((arguments, options), number)) for number in range(len(tensors[0]))]
        size = sum(tensor.nbytes for tensor in _tensors(outputs[0]))
        while len(self._outputs) > max(len(outputs), _CACHE_BYTES // size):
            self._outputs.popitem(last=False)
        return tree_map(lambda *parts: torch.cat(parts) if isinstance(parts[0], Tensor) else parts[0], *outputs)

    def _one(self, call: Any) -> Any:
        contents = (tensor.cpu().flatten().view(torch.uint8).numpy().tobytes() for tensor in _tensors(call))
        key = hashlib.sha256(repr(_tensors(call)[0].shape).encode() + b"".join(contents)).digest()
        if key not in self._outputs:
            self._outputs[key] = self.__wrapped__(*call[0], **call[1])
        self._outputs.move_to_end(key)
        return self._outputs[key]


def _tensors(nested: Any) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(nested) if isinstance(leaf, Tensor)]


def _row(nested: Any, number: int) -> Any:
    return tree_map(lambda leaf: leaf[number : number + 1] if isinstance(leaf, Tensor) else leaf, nested)
