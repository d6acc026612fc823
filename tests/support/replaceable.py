"""A backend whose whole history can be swapped under an open store, as a restore does."""


class Replaceable:
    def __init__(self, backend):
        self.current = backend
        self.ledger = _CurrentLedger(self)

    def __getattr__(self, name):
        return getattr(self.current, name)


class _CurrentLedger:
    def __init__(self, backend):
        self._backend = backend

    def __getattr__(self, name):
        return getattr(self._backend.current.ledger, name)
