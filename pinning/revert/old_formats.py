"""Runs that formats 1 and 2 stored, which say less about themselves than a revert needs."""

from itertools import islice

from ...ontology.errors import RefusedError, fault_of
from ..feeds.extracts import is_of_format_2
from ..ledger.commits import Commit
from ..ledger.limits import BATCH_ELEMENTS
from ..ledger.marks import EXTRACT
from ..read.ledger import Ledger
from ..read.migrations import chain_of_reverts


def began_as_format_2_extract(ledger: Ledger, first: Commit) -> bool:
    """True of such an extract, and of a revert of one, however often that is reverted."""
    *_, commit = chain_of_reverts(ledger, first)
    marks = ledger.marks_in([commit]) if commit.extract else ()
    return any(mark.topic == EXTRACT and is_of_format_2(mark) for mark in marks)


def refuse_part_of_format_1_load(ledger: Ledger, commit: Commit) -> None:
    """Format 1 did not record runs, so each of its commits stands alone."""
    if not commit.is_plain:
        return
    for other in islice(ledger.commits(max(commit.commit - 2, 0)), 3):
        earlier = min(commit, other, key=lambda each: each.commit)
        has_file = any(source.sha256 for source in commit.provenance.sources)
        is_like = other.is_plain and other != commit and other.provenance == commit.provenance
        if (
            is_like
            and abs(other.commit - commit.commit) == 1
            and (has_file or earlier.entry_count >= BATCH_ELEMENTS)
            # Only format 3 cites rows, and it records every run.
            and not any(entry.citations for entry in ledger.entries(commit))
        ):
            problem = f"commit {other.commit} looks like a part of the same load."
            hint = "Add --force to revert only this commit, and do so for each part."
            raise RefusedError([fault_of(problem, hint, "unrecorded-run")])
