"""Keeping Python's cycle collector out of work that it can only slow down. Only a command may: it owns its process."""

import gc

# Loading a base makes a great many objects and no garbage, which the collector would otherwise walk over and over.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def collect_seldom() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def spare_from_collector() -> None:
    """Keeps all that exists now out of later collections."""
    if gc.get_freeze_count():
        # What was spared before, such as a base that has since been read again, may be garbage by now.
        gc.unfreeze()
        gc.collect()
    gc.freeze()
