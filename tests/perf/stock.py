"""The stock packages, called as the MuSE paper's code calls them: the tests' oracle and the benchmark's baseline."""

import importlib
import warnings
from unittest import mock

from isicbench.data.resources import wordnet_folder
from isicbench.metrics.lexical.meteor import load_wordnet
from isicbench.metrics.neural.embeddings import BertScore, SentBert


def stock_bertscore():
    """`bert_score.score`, with its model loaded and the space before the first word restored."""
    from transformers import AutoTokenizer

    module = importlib.import_module("bert_score.score")
    name = BertScore.transformer.weights.repository
    model, tokenizer = module.get_model(name, 17), AutoTokenizer.from_pretrained(name, add_prefix_space=True)

    def score(predictions, references):
        with mock.patch.multiple(module, get_model=lambda *_: model, get_tokenizer=lambda *_: tokenizer):
            return module.score(predictions, references, lang="en", device="cpu")

    return score


def stock_scorer():
    """A function from predictions and references to the means of the paper's metrics, with all models loaded."""
    import numpy as np
    from nltk.translate.bleu_score import sentence_bleu
    from nltk.translate.meteor_score import meteor_score
    from rouge_score.rouge_scorer import RougeScorer
    from sentence_transformers import SentenceTransformer

    bertscore, wordnet = stock_bertscore(), load_wordnet(wordnet_folder())
    encoder = SentenceTransformer(SentBert.transformer.weights.repository, device="cpu")
    rouge = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True)

    def lexical(text, reference):
        with warnings.catch_warnings(action="ignore"):
            bleu = {f"bleu{n}": sentence_bleu([reference.split()], text.split(), [1 / n] * n) for n in range(1, 5)}
        meteor = meteor_score([reference.split()], text.split(), wordnet=wordnet)
        return (
            bleu | {name: score.fmeasure for name, score in rouge.score(reference, text).items()} | {"meteor": meteor}
        )

    def score(predictions, references):
        rows = list(map(lexical, predictions, references))
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        names = (score.name for score in BertScore.columns)
        columns |= zip(names, (side.numpy() for side in bertscore(predictions, references)), strict=True)
        first, second = (encoder.encode(side, normalize_embeddings=True) for side in (predictions, references))
        columns["sentbert"] = (first * second).sum(1)
        return {name: 100 * float(np.mean(column)) for name, column in columns.items()}

    return score
