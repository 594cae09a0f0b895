"""What greenview is timed against. Prints the CPU milliseconds for each JPEG under a folder.

    python -m benchmarks.peers decoding|network|threshold FOLDER

Start-up is left out, which favours the peer.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
import simplejpeg
from skimage.filters import threshold_otsu

from greenview.models.folder import open_model
from greenview.models.onnx_runtime import open_onnx_network

_FILES = 200


def decoding(file: str) -> np.ndarray:
    """Decoding alone, at half size."""
    return simplejpeg.decode_jpeg(Path(file).read_bytes(), "RGBX", min_height=320, min_width=320)


def with_network() -> Callable[[str], object]:
    """The least that greenview could take."""
    network = open_onnx_network(open_model("default"))
    return lambda file: network(decoding(file)[None])


def threshold(file: str) -> float:
    """Excess green over Otsu's threshold, at full size."""
    blue, green, red = cv2.split(cv2.imread(file).astype(np.float32) / 255)
    excess = 2 * green - red - blue
    return 100 * np.count_nonzero(excess > threshold_otsu(excess)) / excess.size


def main(peer: str, folder: str) -> None:
    cv2.setNumThreads(1)
    peers = {"decoding": decoding, "threshold": threshold}
    score = with_network() if peer == "network" else peers[peer]
    files = sorted(map(str, Path(folder).rglob("*.jpg")))[:_FILES]
    score(files[0])
    started = time.process_time()
    for file in files:
        score(file)
    print(1000 * (time.process_time() - started) / len(files))


if __name__ == "__main__":
    main(*sys.argv[1:])
