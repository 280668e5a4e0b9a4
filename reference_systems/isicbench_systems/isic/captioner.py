"""The released names of `isicbench_systems.isic.lrcn`. The protocol `Captioner` is in `decoding`."""

from isicbench_systems.isic.lrcn import Lrcn, LrcnConfig, LstmState, small_cnn

__all__ = ["Captioner", "CaptionerConfig", "LstmState", "small_cnn"]

Captioner, CaptionerConfig = Lrcn, LrcnConfig
