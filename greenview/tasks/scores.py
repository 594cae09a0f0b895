"""From the scored views of a capture's images to the capture's own state and numbers."""

import hashlib
import re
from collections.abc import Mapping, Sequence

from greenview.db.captures import Image
from greenview.db.scores import CaptureScore
from greenview.imagery.pictures import Projection
from greenview.models.greenery.captures import score_capture
from greenview.models.greenery.contract import ViewScore
from greenview.states import Rejection
from greenview.tasks.claim import Outcomes

Results = Mapping[str, Sequence[ViewScore] | Rejection]

_FRONT = re.compile("front|forward|ahead", re.IGNORECASE)


def results_needed(images: Sequence[Image]) -> dict[str, Image]:
    return {image.result: image for image in images if image.result and not image.repeated}


def conclude(
    images: Mapping[int, Sequence[Image]], results: Results, outcomes: Outcomes
) -> dict[int, CaptureScore]:
    """Finish or reject each capture whose images all have a result, and give the scores."""
    scores = {}
    for capture_id, its_images in images.items():
        needed = results_needed(its_images)
        if not all(key in results for key in needed):
            continue
        score = _capture_score(needed, results)
        if isinstance(score, Rejection):
            outcomes.rejected[capture_id] = score
        else:
            scores[capture_id] = score
            outcomes.finished.append(capture_id)
    return scores


def wrongly_guessed(
    images: Mapping[int, Sequence[Image]], results: Results
) -> dict[int, list[Image]]:
    """Give the corrected images of each capture in which scoring found another projection."""

    def corrected(image: Image) -> Image:
        views = results.get(str(image.result))
        if not image.guessed or views is None or isinstance(views, Rejection):
            return image
        projection: Projection = "panorama" if views[0].panorama else "flat"
        return image if projection == image.projection else image._replace(projection=projection)

    found = {key: [*map(corrected, its_images)] for key, its_images in images.items()}
    return {key: its_images for key, its_images in found.items() if its_images != [*images[key]]}


def of_image(reason: str, image: Image, its_capture: Sequence[Image]) -> str:
    """A capture is dropped whole, so its reason names the image at fault."""
    return f"{image.locator}: {reason}" if len(its_capture) > 1 else reason


def _capture_score(images: Mapping[str, Image], results: Results) -> CaptureScore | Rejection:
    views: list[ViewScore] = []
    first = {}
    for key, image in images.items():
        result = results[key]
        if isinstance(result, Rejection):
            return Rejection(result.state, of_image(result.reason, image, [*images.values()]))
        views += result
        first[key] = result[0]
    shares = score_capture(views)
    if isinstance(shares, Rejection):
        return shares
    contents = "".join(sorted(str(image.sha256) for image in images.values()))
    # Counting finds it even where every picture lies in a folder such as "waterfront".
    front = max(images, key=lambda key: len(_FRONT.findall(images[key].locator)))
    return CaptureScore(
        shares,
        views=len(views),
        fingerprint=int.from_bytes(hashlib.sha256(contents.encode()).digest()[:8], signed=True),
        signature=b"".join(view.signature for view in views),
        front=front,
        device=images[front].device,
        heading_deg=images[front].heading_deg,
        fov_deg=images[front].fov_deg,
        aspect=first[front].aspect,
        partial=first[front].partial,
    )
