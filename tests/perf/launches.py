"""What the fast decoder would ask of a GPU with 80 GB, counted on the pretend device."""

from typing import NamedTuple
from unittest import mock

import torch

from isicbench.tasks.isic.split import POOL_SIZE
from isicbench_systems.isic.decoding import Rationality, Scene
from isicbench_systems.isic.fast.decoder import decode_fast
from isicbench_systems.isic.fast.hypotheses import Hypotheses
from isicbench_systems.isic.lrcn import Lrcn, LrcnConfig
from isicbench_systems.isic.transformer import RegionTransformer, TransformerConfig
from isicbench_systems.isic.transformer_speakers import PAPER, config_of
from isicbench_systems.vocabulary import END
from perf.measure import in_own_process, report

ITEMS, POOLS, SAMPLED_POOLS = 38_555, 68, 2  # full CUB
WORDS, WIDTH, REGIONS = 200, 8, 17


class Counted(NamedTuple):
    launches: int
    waits: int  # within the steps
    steps: int
    batches: int


def narrow(kind, images):
    """A model on the device with the paper's depth and footprint, but so narrow that a CPU can run it, and features.

    Launches depend on the layers and the batches, and not on the width. Its captions never end, the worst case.
    """
    torch.manual_seed(0)
    if kind == "s0":
        model, features = Lrcn(LrcnConfig(WORDS, WIDTH, WIDTH, WIDTH)), torch.randn(images, WIDTH)
        with torch.device("meta"):
            wide = Lrcn(LrcnConfig(3_012, 1_152, 1_000, 1_000))
    else:
        model = RegionTransformer(TransformerConfig(WORDS, REGIONS, WIDTH, WIDTH, 1, 1, PAPER.layers))
        features = torch.randn(images, 1, WIDTH).repeat(1, REGIONS, 1)
        with torch.device("meta"):
            wide = RegionTransformer(config_of(PAPER, 9_500, REGIONS, 384))
    model.eval().requires_grad_(False)
    (model.output.bias if kind == "s0" else model.word_bias)[END] = -1000
    model.footprint = wide.footprint
    return model.to("pretend"), (3 * features).to("pretend")


def counted(model, scenes, speaker):
    from pretend_device import tally

    step, waits, firsts, before = Hypotheses.__call__, [], [], tally.launches

    def watched(self, parents, said):
        tally.waits, tally.queued = 0, False
        best = step(self, parents, said)
        waits.append(tally.waits)
        firsts.append(not said.shape[1])
        return best

    with mock.patch.object(Hypotheses, "__call__", watched):
        decode_fast(model, scenes, speaker)
    return Counted(tally.launches - before, sum(waits), len(waits), sum(firsts))


def sample(kind, beams):
    import pretend_device

    pretend_device.install()
    size = ITEMS // POOLS + 1 + POOL_SIZE
    model, features = narrow(kind, SAMPLED_POOLS * size)
    pools = torch.arange(len(features)).view(-1, size).tolist()
    scenes = [Scene(features, own[POOL_SIZE:], own[-POOL_SIZE:], own[:POOL_SIZE]) for own in pools]
    return counted(model, scenes, Rationality(28, 0.15, 20, beams, repeats=False))


def main():
    for kind, beams in (("s0", 1), ("s0_transformer", 5)):
        found = Counted(*in_own_process(sample, kind, beams)[0])
        what = f"{kind} at the paper's size, beams={beams}: launches on CUB, in millions"
        report(what, found.launches * POOLS / SAMPLED_POOLS / 1e6, under=2)
        report("waits for the device, beside one a step to read its words", found.waits - found.steps, under=1)
