"""The rules. `Rulebook` finds each subclass of `GraphRule` or `WriteRule` in this folder."""
