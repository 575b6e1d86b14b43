"""The patterns of the graph passes, in each spelling and with their near misses, for random_graphs.py."""

from random_graphs import PATTERNS

from . import composites, layouts, products

__all__ = ["PATTERNS", "composites", "layouts", "products"]
