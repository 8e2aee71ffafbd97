"""Keeping Python's cycle collector out of work that it can only slow down."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes many objects and no garbage cycles, which the collector would walk over and over."""
    # Only a thread that will switch it on again may switch it off, or two that overlap could leave it off for good.
    enabled = gc.isenabled()
    if enabled:
        gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def spare_from_collector() -> None:
    """Keeps all that exists now out of later collections. Only a command may do this, since it owns its process."""
    if gc.get_freeze_count():
        # What was spared before, such as a base that has since been read again, may be garbage by now.
        gc.unfreeze()
        gc.collect()
    gc.freeze()
