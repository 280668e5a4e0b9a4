from .isic.decoding import Captioner as Captioner
from .isic.rsa_speaker import RsaSpeaker as RsaSpeaker
from .isic.speakers import Settings as Settings, Speaker as Speaker
from .vocabulary import SpecialTokens as SpecialTokens
