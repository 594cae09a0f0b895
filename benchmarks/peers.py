"""What greenview is timed against. Prints the CPU milliseconds for each JPEG under a folder.

    python -m benchmarks.peers floor|threshold FOLDER [COUNT]

Start-up is left out, which favours the peer.
"""

import sys
import time
from pathlib import Path

import cv2
import numpy as np
from skimage.filters import threshold_otsu


def floor(file: str) -> float:
    """Decoding alone, at half size."""
    return float(cv2.imread(file, cv2.IMREAD_REDUCED_COLOR_2).size)


def threshold(file: str) -> float:
    """Excess green over Otsu's threshold, at full size."""
    blue, green, red = cv2.split(cv2.imread(file).astype(np.float32) / 255)
    excess = 2 * green - red - blue
    return 100 * np.count_nonzero(excess > threshold_otsu(excess)) / excess.size


def main(peer: str, folder: str, count: str = "600") -> None:
    cv2.setNumThreads(1)
    score = {"floor": floor, "threshold": threshold}[peer]
    files = [str(file) for file in sorted(Path(folder).rglob("*.jpg"))[: int(count)]]
    score(files[0])
    started = time.process_time()
    for file in files:
        score(file)
    print(1000 * (time.process_time() - started) / len(files))


if __name__ == "__main__":
    main(*sys.argv[1:])
