"""The greenview command with decoding, screening and the network taken out."""

import hashlib
from collections.abc import Sequence

from greenview.cli.main import main
from greenview.imagery.pictures import Picture
from greenview.measures import SHARES
from greenview.models.greenery import scorer
from greenview.models.greenery.contract import ViewScore

# Its row is as large as a real one, with a flat photo's window ahead.
_VIEW = ViewScore(
    **dict.fromkeys((*SHARES, "brightness", "sharpness"), 100 / 7),
    heading_deg=None,
    flaw=None,
    signature=b"",
    aspect=1.0,
    ahead=bytes(range(224)),
)


class _NoScorer:
    runtime = "none"

    def score(self, pictures: Sequence[Picture], _: str) -> list[tuple[ViewScore]]:
        signatures = (hashlib.sha256(picture.data).digest() for picture in pictures)
        return [(_VIEW._replace(gvi=each[0] / 3, signature=each),) for each in signatures]


if __name__ == "__main__":
    scorer.open_scorer = lambda *_: _NoScorer()
    main()
