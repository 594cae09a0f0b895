"""What one row of results can be. This module stays light, since `--help` loads it."""

from typing import Literal

Level = Literal["district", "group", "street", "point", "capture", "view"]
