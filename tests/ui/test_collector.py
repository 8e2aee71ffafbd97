import gc
import weakref

from kbshell.ui.collector import spare_from_collector


class Loop:
    def __init__(self):
        self.itself = self


def test_what_was_spared_and_then_dropped_is_freed_at_the_next_sparing():
    loop = Loop()
    watch = weakref.ref(loop)
    try:
        spare_from_collector()
        del loop
        gc.collect()
        assert watch() is not None
        spare_from_collector()
        assert watch() is None
    finally:
        gc.unfreeze()
