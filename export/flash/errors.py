from edge.errors import EdgeError


class FlashError(EdgeError):
    """A card cannot be made, written or installed."""
