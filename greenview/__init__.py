"""How green a city looks from its streets.

    import greenview

    districts = greenview.run(name="town", source="photos", districts="districts.gpkg")
    greenview.report("town", "town.html")

Each command is a function here, with its flags as keyword arguments. Start with
`help(greenview.run)` for a whole city, or `help(greenview.score)` for single photos. Every
deliberate error is a `GreenviewError`, and notes and warnings go to the logger `greenview`.
"""

import lazy_loader

from greenview import errors as errors

__version__ = "0.2.0"

# The names are listed in __init__.pyi. Each loads on first use, so that the import takes no time.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
