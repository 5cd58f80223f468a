from tests.support.stage import empty_store, stage

__all__ = ["empty_store", "stage"]
