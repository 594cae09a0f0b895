"""The greenview command with decoding, screening and the network taken out."""

import hashlib
from collections.abc import Sequence

from greenview.cli.main import main
from greenview.imagery.pictures import Picture
from greenview.models.greenery import scorer
from greenview.models.greenery.contract import ViewScore


class _NoScorer:
    runtime = "none"

    def score(self, pictures: Sequence[Picture], _: str) -> list[tuple[ViewScore]]:
        signatures = (hashlib.sha256(picture.data).digest() for picture in pictures)
        return [(ViewScore(None, s[0] / 3, *[10.0] * 7, 99.0, 9.0, None, s),) for s in signatures]


if __name__ == "__main__":
    scorer.open_scorer = lambda *_: _NoScorer()
    main()
