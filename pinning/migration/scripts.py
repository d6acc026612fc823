"""The user's script: calling it, and applying it only once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple, cast

from ...ontology.errors import BadValueError, Fault, RefusedError, fault_of
from ..intake.operations import is_operation
from ..ledger.commits import Commit, Source
from ..ledger.timeline import Stretch
from ..read.migrations import script_name, script_of, standing_migrations
from .upgrading import Upgrade

_ALREADY_APPLIED = "already-applied"


class Script(NamedTuple):
    """The user's function from `migrate --with`, and the file that defines it."""

    source: Source
    call: Callable[[dict[str, Any], str], object]
    """Takes a record, and the element's name to show in an error."""

    def records(
        self, upgrade: Upgrade, stretch: Stretch[Any], name: str
    ) -> list[dict[str, Any]] | None:
        """Run it on a stretch. Returns `None` if it leaves the record as the upgrade has it."""
        record = upgrade.record(stretch)
        argument = deepcopy(record)
        returned = self.call(argument, name)
        found = [argument if returned is None else returned]
        if isinstance(returned, list | tuple):
            found = list(cast("Sequence[object]", returned))
        if found == [record]:
            # Read the record again: a text that must now be a link may name an element.
            may_mend = upgrade.problems and not any(e.code == "gone" for e in upgrade.problems)
            return [record] if may_mend else None
        if all(isinstance(each, Mapping) and not is_operation(cast(Any, each)) for each in found):
            return [deepcopy(dict(cast("Mapping[str, Any]", each))) for each in found]
        raise BadValueError(
            "the script returned something other than records.",
            hint="Return a record, a list of records, or nothing to keep the one that was given.",
            code="bad-script",
        )

    def commits_among(self, commits: Iterable[Commit]) -> list[Commit]:
        """Those that applied a file of this name, or a copy of this file, and still stand."""
        name, sha256 = script_name(self.source), self.source.sha256
        scripts = ((commit, script_of(commit)) for commit in standing_migrations(commits))
        return [c for c, s in scripts if s and (script_name(s) == name or s.sha256 == sha256)]

    def already_applied(self, commits: Sequence[Commit]) -> Fault:
        """The warning that it is skipped. If it was edited since these commits applied it, it is
        refused instead, because its author may be counting on the edit."""
        last = commits[-1].commit
        problem = f"{script_name(self.source)} was applied in commit {last}"
        again = "To apply it to what it has already changed too, add --again."
        if any(self.source.sha256 == s.sha256 for s in filter(None, map(script_of, commits))):
            return fault_of(f"{problem}, so it is skipped.", again, _ALREADY_APPLIED)
        hint = f"To apply this text instead, run `ontopin revert {last}` first. {again}"
        raise RefusedError([fault_of(f"{problem}, and has been edited.", hint, _ALREADY_APPLIED)])
