"""ExMore (Desai, Chakraborty and Akhtar, 2022): BART, with a cross-modal layer between its encoder and decoder.

Shapes: B posts, S caption tokens, R image regions, D BART's width.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import BartForConditionalGeneration, GenerationConfig
from transformers.modeling_outputs import BaseModelOutput

from isicbench.data.hub import load_pretrained
from isicbench_systems.muse.model import Example, ExplanationModel, masked_mean
from isicbench_systems.nn.blocks import EncoderLayer

MAX_TOKENS = 256
_MAX_OCR_TOKENS = 64
_HEADS, _INNER_WIDTH, _DROPOUT = 4, 2048, 0.1


class CrossModalLayer(nn.Module):
    """The caption is the query; the other modality is the key and value."""

    def __init__(self, width: int, memory_width: int, output_scale: float) -> None:
        super().__init__()
        self.layer = EncoderLayer(width, _HEADS, _INNER_WIDTH, _DROPOUT, memory_width)
        self.norm = nn.LayerNorm(width)
        # It starts out close to passing the text through, so the pretrained decoder can read it from step one.
        for output in (self.layer.attention.output, self.layer.feed_forward.output):
            nn.init.normal_(output.weight, std=1e-3)
            nn.init.zeros_(output.bias)
        nn.init.constant_(self.norm.weight, output_scale)

    def forward(self, text: Tensor, memory: Tensor, mask: Tensor | None) -> Tensor:
        output: Tensor = self.norm(self.layer(text, memory, mask))
        return output


class BartText(ExplanationModel):
    """BART on the caption alone: ExMore without the image."""

    def __init__(self, folder: Path, grid_channels: int, new_head: bool) -> None:
        super().__init__()
        self.bart: Any = load_pretrained(BartForConditionalGeneration, folder, dtype=torch.float32)
        self.width: int = self.bart.lm_head.in_features
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.pad_captions_to = 0  # the released code pads to MAX_TOKENS, which the benchmark times
        if new_head:
            self.bart.lm_head = nn.Linear(self.width, self.bart.config.vocab_size, bias=False)

    def source(self, example: Example) -> str:
        """What the text encoder reads."""
        return example.caption

    def fuse(self, text: Tensor, mask: Tensor, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """What the decoder attends to, and its mask."""
        return text, mask

    def memory(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        return self.fuse(*self.read(list(map(self.source, examples)), self.pad_captions_to), examples)

    def read(self, texts: Sequence[str], pad_to: int = 0, limit: int = MAX_TOKENS) -> tuple[Tensor, Tensor]:
        """The text encoder's states (B, S, D), and their mask."""
        rows = [self.tokenizer.encode(text).ids for text in texts]
        tokens = self.padded([row if len(row) <= limit else [*row[: limit - 1], row[-1]] for row in rows], -1)
        tokens = nn.functional.pad(tokens, (0, max(0, pad_to - tokens.shape[1])), value=-1)
        mask = tokens >= 0
        encoded = self.bart.model.encoder(tokens.masked_fill(~mask, self.bart.config.pad_token_id), mask)
        return encoded.last_hidden_state, mask

    def length(self, example: Example) -> int:
        return len(self.tokenizer.encode(self.source(example))) + len(self.tokenizer.encode(example.explanation))

    def loss(self, examples: Sequence[Example]) -> tuple[Tensor, int]:
        memory, mask = self.memory(examples)
        config = self.bart.config
        targets = [self.tokenizer.encode(example.explanation).ids for example in examples]
        inputs = self.padded([[config.decoder_start_token_id, *row[:-1]] for row in targets], config.pad_token_id)
        states = self.bart.model.decoder(
            inputs, encoder_hidden_states=memory, encoder_attention_mask=mask, use_cache=False
        ).last_hidden_state
        expected = self.padded(targets, -1)
        scored = expected >= 0
        scored[:, 0] = False  # the start token is forced, never predicted
        # The head is a quarter of the work, so it sees no padding.
        return nn.functional.cross_entropy(self.bart.lm_head(states[scored]), expected[scored]), int(scored.sum())

    def explain(self, examples: Sequence[Example], beams: int, max_tokens: int) -> list[str]:
        memory, mask = self.memory(examples)
        config = self.bart.config
        # Set on the model, so that nothing of the checkpoint's own summarisation settings applies.
        self.bart.generation_config = GenerationConfig(
            num_beams=beams,
            max_new_tokens=max_tokens,
            no_repeat_ngram_size=3,
            decoder_start_token_id=config.decoder_start_token_id,
            forced_bos_token_id=config.bos_token_id,
            eos_token_id=config.eos_token_id,
            pad_token_id=config.pad_token_id,
        )
        encoded: Any = memory
        found = self.bart.generate(encoder_outputs=BaseModelOutput(encoded), attention_mask=mask.long())
        return [text.strip() for text in self.tokenizer.decode_batch(found.tolist())]

    @torch.no_grad()
    def text_scale(self) -> float:
        """The spread of the text encoder's states, which a new layer's output should share."""
        return float(self.read(["this is a short sentence of plain words."])[0].std(-1).median())


class ExMore(BartText):
    """The decoder attends to the text states, followed by the cross-modal states: (B, 2S, D)."""

    def __init__(self, folder: Path, grid_channels: int, new_head: bool) -> None:
        super().__init__(folder, grid_channels, new_head)
        self.image_layer = CrossModalLayer(self.width, grid_channels, self.text_scale())

    def fuse(self, text: Tensor, mask: Tensor, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        return torch.cat([text, self.image_layer(text, self.grids(examples), None)], dim=1), mask.repeat(1, 2)


class ExMoreOcr(BartText):
    """The decoder attends to λ z_image + z_ocr, where a small network sets λ for each post."""

    def __init__(self, folder: Path, grid_channels: int, new_head: bool) -> None:
        super().__init__(folder, grid_channels, new_head)
        scale = self.text_scale() / 1.5  # λ starts near one half
        self.image_layer = CrossModalLayer(self.width, grid_channels, scale)
        self.ocr_layer = CrossModalLayer(self.width, self.width, scale)
        self.gate = nn.Sequential(nn.Linear(2 * self.width, self.width), nn.ReLU(), nn.Linear(self.width, 1))

    def fuse(self, text: Tensor, mask: Tensor, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        with_image = self.image_layer(text, self.grids(examples), None)
        with_ocr = self.ocr_layer(text, *self._read_ocr(examples))
        means = torch.cat([masked_mean(with_image, mask), masked_mean(with_ocr, mask)], dim=-1)
        return self.gate(means).sigmoid()[..., None] * with_image + with_ocr, mask

    def _read_ocr(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """Half of the images hold no text and a few hold pages, so the short and the long are read apart."""
        order = sorted(range(len(examples)), key=lambda number: len(examples[number].ocr))
        halves = filter(None, (order[: len(order) // 2], order[len(order) // 2 :]))
        read = [self.read([examples[number].ocr for number in half], limit=_MAX_OCR_TOKENS) for half in halves]
        states, masks = ([row for part in parts for row in part] for parts in zip(*read, strict=True))
        back = torch.tensor(order).argsort()
        return nn.utils.rnn.pad_sequence(states, True)[back], nn.utils.rnn.pad_sequence(masks, True)[back]
