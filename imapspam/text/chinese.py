"""Chinese word segmentation. The dictionaries load on first use."""

import re
import warnings
from collections.abc import Callable, Iterable
from functools import cache, partial
from importlib.util import find_spec

Segmenter = Callable[[str], Iterable[str]]

# jieba and rjieba agree only on this block, with HMM off. Longer runs cost quadratic time.
HAN_RUN = re.compile("([\u4e00-\u9fd5]{1,200})")


def space_words(text: str) -> str:
    """Fold traditional characters to simplified ones, and put spaces around Chinese words."""
    if not HAN_RUN.search(text):
        return text
    pieces = HAN_RUN.split(_simplifier()(text.replace("\0", " ")))
    segment = _segmenter()
    pieces[1::2] = [" ".join(segment(run)) for run in pieces[1::2]]
    return " ".join(pieces)


@cache
def _simplifier() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


@cache
def _segmenter() -> Segmenter:
    return rjieba_segmenter() if find_spec("rjieba") else jieba_segmenter()


def rjieba_segmenter() -> Segmenter:
    import rjieba

    return partial(rjieba.cut, hmm=False)


def jieba_segmenter() -> Segmenter:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # invalid escapes and pkg_resources
        import jieba

    # Its own initialize() logs, and trusts a cache in the shared temporary folder that is
    # no faster to load than the dictionary itself.
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return partial(tokenizer.cut, HMM=False)
