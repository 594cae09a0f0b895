"""Ways to make a good photo useless, or to copy it. Sizes are fractions of its short side."""

import io
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

Damage = Callable[[Image.Image, np.random.Generator], Image.Image]


def jpeg(image: Image.Image, quality: int = 85) -> bytes:
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=quality)
    return stream.getvalue()


def defocus(sigma: float) -> Damage:
    return lambda image, _: image.filter(ImageFilter.GaussianBlur(sigma * min(image.size)))


def shake(length: float) -> Damage:
    """Smear along a straight line at a random angle."""

    def damage(image: Image.Image, rng: np.random.Generator) -> Image.Image:
        radius = round(length * min(image.size) / 2)
        angle = rng.uniform(0, np.pi)
        x, y = round(radius * np.cos(angle)), round(radius * np.sin(angle))
        kernel = np.zeros((2 * radius + 1,) * 2, np.float32)
        cv2.line(kernel, (radius - x, radius - y), (radius + x, radius + y), 1)
        return Image.fromarray(cv2.filter2D(np.asarray(image), -1, kernel / kernel.sum()))

    return damage


def privacy_blur(share: float, sigma: float) -> Damage:
    """Smear a rectangle at eye level, as a provider does when an owner asks to hide a house."""

    def damage(image: Image.Image, rng: np.random.Generator) -> Image.Image:
        tall = rng.uniform(max(share, 0.6), 0.9)
        width, height = round(image.width * share / tall), round(image.height * tall)
        left, top = int(rng.integers(image.width - width + 1)), (image.height - height) // 2
        box = (left, top, left + width, top + height)
        hidden = image.copy()
        hidden.paste(defocus(sigma)(image, rng).crop(box), box)
        return hidden

    return damage


def darken(gain: float, noise: float = 0) -> Damage:
    def damage(image: Image.Image, rng: np.random.Generator) -> Image.Image:
        return add_noise(ImageEnhance.Brightness(image).enhance(gain), rng, noise)

    return damage


def add_noise(image: Image.Image, rng: np.random.Generator, deviation: float) -> Image.Image:
    grain = deviation * rng.standard_normal((image.height, image.width, 1), np.float32)
    return Image.fromarray((np.asarray(image) + grain).round().clip(0, 255).astype(np.uint8))
