"""Which pictures must not be passed on."""


def is_googles(author: str | None, licence: str | None) -> bool:
    """Google's pictures can also come as the user's own files."""
    return "google" in f"{author} {licence}".lower()
