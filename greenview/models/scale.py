"""The size at which a model sees pictures."""

from dataclasses import dataclass

from greenview.imagery.decoding import Size
from greenview.imagery.pictures import Camera, ViewScheme
from greenview.imagery.views import View, plan_views, working_size
from greenview.models.folder import INPUT_MULTIPLE

_TALLEST_ASPECT = 3


@dataclass(frozen=True, slots=True)
class Scale:
    """`side` is that of a panorama's 90° view, and a flat photo's short side or else its width."""

    side: int
    by_width: bool = False

    def working_size(self, size: Size, camera: Camera) -> Size:
        if not self.by_width or camera.projection == "panorama":
            return working_size(size, camera, self.side)
        # Whole cells, as a network needs: the picture is stretched by at most half of one.
        rows = round(self.side * min(size[1] / size[0], _TALLEST_ASPECT) / INPUT_MULTIPLE)
        return self.side, max(rows, 1) * INPUT_MULTIPLE

    def plan_views(self, size: Size, camera: Camera, scheme: ViewScheme) -> list[View]:
        if camera.projection == "flat":
            return [View(self.working_size(size, camera), camera.heading_deg)]
        return plan_views(size, camera, scheme, self.side)


# Screening's thresholds were set at this scale, so every model's pictures are screened at it.
SCREENING_SCALE = Scale(320)
