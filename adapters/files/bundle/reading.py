"""Reads a bundle file once, and checks all of it before the store is touched."""

import gzip
import sqlite3
import zlib
from codecs import BOM_UTF8
from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError

from ....ontology.catalog import Catalog
from ....ontology.errors import InputError
from ....pinning.bundles.bundles import entry_fault, mark_fault
from ....pinning.bundles.importing import Import, ImportResult
from ....pinning.checks.model_changes import differences
from ....pinning.integrity.chain import UNREADABLE, link_problems, marks_problem
from ....pinning.ledger.canonical import sha256
from ....pinning.ledger.commits import BUNDLE_SOURCE, Commit, ProvenanceStamp, Source, entries_hash
from ....pinning.ledger.entries import Entry
from ....pinning.ledger.marks import Mark
from ....pinning.pinner import Pinner
from .lines import (
    FORMAT,
    FORMAT_VERSION,
    MAX_COMMIT_BYTES,
    MAX_LINE_BYTES,
    CatalogLine,
    CommitLine,
    EntryLine,
    HeaderLine,
    Line,
    MarkLine,
    TrailerLine,
)
from .spool import Spool

_LINE = TypeAdapter[Line](Line)
_Expected = TypeVar("_Expected", bound=Line)


def import_bundle(pinner: Pinner, path: Path, provenance: ProvenanceStamp) -> ImportResult:
    with _checked(path) as bundle:
        source = Source(iri=f"{BUNDLE_SOURCE}{bundle.extent.head_hash}")
        return Import(pinner, bundle, str(path)).run(provenance.with_sources(last=[source]))


@contextmanager
def _checked(path: Path) -> Generator[Spool]:
    with ExitStack() as held:
        try:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                reader = _BundleReader(file, path)
                spool = held.enter_context(closing(Spool(reader.header())))
                reader.fill(spool)
        except (OSError, EOFError, zlib.error, sqlite3.OperationalError) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"cannot read {path}: {reason}. Nothing was imported.") from error
        yield spool


class _BundleReader:
    def __init__(self, file: BufferedIOBase, path: Path) -> None:
        self._file = file
        self._path = path
        self._line_number = 0
        self._bytes_read = 0

    def header(self) -> HeaderLine:
        text = self._text().removeprefix(BOM_UTF8)
        try:
            fields = orjson.loads(text)
            name, version = fields["format"], fields["format_version"]
        except UNREADABLE:
            name = version = None
        if name != FORMAT:
            raise InputError(
                f"{self._path} does not start as a bundle from `ontopin export` does: with its "
                "header, on one line of UTF-8. A compressed bundle's name must end in .gz.",
                hint="For records, use `ontopin pin`.",
            )
        if isinstance(version, int | float) and not 1 <= version <= FORMAT_VERSION:
            raise InputError(
                f"{self._path} has bundle format {version}, and this ontopin reads up to format "
                f"{FORMAT_VERSION}.",
                hint="Upgrade ontopin.",
            )
        header = self._expect(HeaderLine, self._parsed(text))
        is_whole = header.since_hash is None
        if not 0 <= header.since <= header.head < 2**53 or is_whole != (header.since == 0):
            raise self._damage("its since and head are not a range of commits")
        return header

    def fill(self, spool: Spool) -> None:
        extent = spool.extent
        previous: Commit | None = None
        last_hash, entry_count = extent.since_hash, 0
        for number in range(extent.since + 1, extent.head + 1):
            if isinstance(line := self._next(), CatalogLine):
                self._add_catalog(line, spool)
                line = self._next()
            commit = self._commit(self._expect(CommitLine, line), number, previous)
            if commit.previous_hash != last_hash:
                raise self._damage(f"commit {number} does not follow from the header's since_hash")
            if commit.schema_version not in spool.types_by_catalog:
                raise self._damage(f"the catalog of commit {number} is missing")
            entries, catalog = self._entries(commit, spool), spool.catalog(commit.schema_version)
            spool.add_commit(commit, entries, self._marks(commit, catalog))
            previous, last_hash = commit, commit.commit_hash
            entry_count += commit.entry_count
        trailer = self._expect(TrailerLine, self._next())
        counts = extent.head - extent.since, entry_count
        if last_hash != extent.head_hash or (trailer.commits, trailer.entries) != counts:
            raise self._damage("its commits are not those that its header and trailer describe")
        if removed := spool.removed_without_erasure():
            raise self._damage(f"the payload of {removed} is missing, and no commit erased it")
        if self._text():
            raise self._damage("there is more after the trailer; a file holds one bundle")

    def _add_catalog(self, line: CatalogLine, spool: Spool) -> None:
        if sha256(line.document) != line.schema_version:
            raise self._damage("this catalog does not give its schema_version")
        spool.add_catalog(line.schema_version, line.document)
        try:
            catalog = spool.catalog(line.schema_version)
            list(differences(catalog, catalog))  # This lays out every class.
        except UNREADABLE as error:
            raise self._damage("this catalog cannot be read") from error

    def _commit(self, line: CommitLine, number: int, previous: Commit | None) -> Commit:
        if line.commit != number:
            raise self._damage(f"commit {number} belongs here, and this is commit {line.commit}")
        try:
            commit = line.as_commit()
            fault = next(link_problems(commit, previous), None)
        except UNREADABLE as error:
            raise self._damage(f"commit {number}: a time or count is out of range") from error
        if fault or commit.entry_count < 0:
            raise self._damage(f"commit {number}: {fault or 'its entry_count is negative'}")
        return commit

    def _entries(self, commit: Commit, spool: Spool) -> list[Entry]:
        catalog = spool.catalog(commit.schema_version)
        limit = self._bytes_read + MAX_COMMIT_BYTES
        entries: list[Entry] = []
        for _ in range(commit.entry_count):
            line = self._expect(EntryLine, self._next())
            try:
                entry = line.as_entry(commit)
                fault = entry_fault(entry, catalog) or _order_fault(entry, entries, spool)
                entries.append(entry)
            except ValueError as error:
                fault = str(error).rstrip(".")
            if fault:
                raise self._damage(f"commit {commit.commit}: {line.ontology_iri[:300]}: {fault}")
            if self._bytes_read > limit:
                raise self._damage(f"a commit is past the limit of {MAX_COMMIT_BYTES >> 20} MiB")
        if entries_hash(entries) != commit.entries_hash:
            raise self._damage(
                f"commit {commit.commit}: its entries are not those that it was sealed with"
            )
        return entries

    def _marks(self, commit: Commit, catalog: Catalog) -> list[Mark]:
        limit = self._bytes_read + MAX_COMMIT_BYTES
        marks: list[Mark] = []
        try:
            while len(marks) < commit.mark_count and self._bytes_read <= limit:
                marks.append(self._expect(MarkLine, self._next()).as_mark(commit))
            unreadable = filter(None, (mark_fault(mark, catalog) for mark in marks))
            fault = marks_problem(commit, marks) or next(unreadable, None)
            if not fault and marks != sorted(marks, key=lambda mark: mark.key):
                fault = "its marks are out of order"
        except ValueError as error:
            fault = str(error).rstrip(".")
        if fault:
            raise self._damage(f"commit {commit.commit}: {fault}")
        return marks

    def _next(self) -> Line:
        if not (text := self._text()):
            raise self._damage("it is cut short, before its trailer")
        return self._parsed(text)

    def _text(self) -> bytes:
        """The next line that is not blank, or nothing at the end."""
        while text := self._file.readline(MAX_LINE_BYTES + 1):
            self._line_number += 1
            self._bytes_read += len(text)
            if len(text) > MAX_LINE_BYTES:
                raise self._damage(f"this line is past the limit of {MAX_LINE_BYTES >> 20} MiB")
            if not text.isspace():
                break
        return text

    def _parsed(self, text: bytes) -> Line:
        try:
            return _LINE.validate_json(text, strict=True)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            if first["type"] == "json_invalid":
                raise self._damage("this line is cut short, or is not JSON") from error
            field = ".".join(map(str, first["loc"])) or "record"
            raise self._damage(f"{field[:100]}: {first['msg'][:200]}") from error

    def _expect(self, kind: type[_Expected], line: Line) -> _Expected:
        if not isinstance(line, kind):
            wanted = kind.model_fields["record"].default
            raise self._damage(f'"{wanted}" belongs here, and this record is "{line.record}"')
        return line

    def _damage(self, fault: str) -> InputError:
        return InputError(
            f"{self._path}:{self._line_number}: {fault}. The bundle is damaged, and nothing was "
            "imported.",
            hint="Export it again, or use another copy.",
        )


def _order_fault(entry: Entry, before: list[Entry], spool: Spool) -> str | None:
    if before and entry.identity_hash < before[-1].identity_hash:
        return "entries are not in the order of their identity hashes"
    if before and entry.identity_hash == before[-1].identity_hash:
        last = before[-1].version
    elif (last := spool.last_version(entry.identity_hash)) is None:
        # What came before a bundle's first commit can only be checked against the store.
        last = max(entry.version - 1, 0) if spool.extent.since else 0
    return None if entry.version == last + 1 else f"version {last + 1} belongs here"
