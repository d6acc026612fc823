"""How to run the ArcadeDB server and the Java runtime that the arcadedb-embedded wheel holds."""

import importlib.util
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from ...ontology.errors import BackendError

_FIRST_HEAP_MEGABYTES = 256
_OPTIONS = (
    "--enable-native-access=ALL-UNNAMED",
    "--add-opens=java.base/java.util.concurrent.atomic=ALL-UNNAMED",
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
    "--add-opens=java.base/java.nio.channels.spi=ALL-UNNAMED",
    "--add-exports=java.management/sun.management=ALL-UNNAMED",
    "--sun-misc-unsafe-memory-access=allow",
    # G1 keeps pauses short with work in the background, which a bulk load has no core for.
    "-XX:+UseParallelGC",
    "-XX:+UseCompactObjectHeaders",
    # With less inlining, the compiler takes less of the core that a bulk load needs.
    "-XX:MaxInlineLevel=6",
    "-XX:FreqInlineSize=100",
    "-XX:InlineSmallCode=1000",
    # The error can strike any thread half-way through its work, so a new start is safer.
    "-XX:+ExitOnOutOfMemoryError",
    "-Darcadedb.polyglotEngineEnabled=false",
    # By default a commit is acknowledged before it is synced to disk.
    "-Darcadedb.txWalFlush=1",
    "-Darcadedb.server.httpIncomingHost=127.0.0.1",
)


def server_command(memory: str, properties: Mapping[str, object]) -> list[str]:
    """`memory` is the largest heap, like 512m or 2g."""
    # Importing the package would load a JVM bridge into this process.
    spec = importlib.util.find_spec("arcadedb_embedded")
    if spec is None or spec.origin is None:
        raise BackendError(
            "there is no local database, because arcadedb-embedded is not installed. It needs "
            "CPython 3.11 to 3.14 on Linux with glibc 2.34, macOS on Apple silicon or Windows x64.",
            hint="Install ontopin there, or set ARCADEDB_URL, or PIN_BACKEND=memory.",
            code="no-local-server",
        )
    wheel = Path(spec.origin).parent
    megabytes = int(memory[:-1]) * (1024 if memory.lower().endswith("g") else 1)
    return [
        str(wheel / "jre" / "bin" / "java"),
        f"-Xmx{memory}",
        f"-Xms{min(megabytes, _FIRST_HEAP_MEGABYTES)}m",
        *_OPTIONS,
        *(f"-D{name}={value}" for name, value in properties.items()),
        *("-cp", str(wheel / "jars" / "*")),
        "com.arcadedb.server.ArcadeDBServer",
    ]


def server_environment() -> dict[str, str]:
    # The server would read ARCADEDB_URL and its like as its own settings.
    environment = {
        name: value for name, value in os.environ.items() if not name.upper().startswith("ARCADEDB")
    }
    # Java spells paths as the locale says. Python does too, but uses UTF-8 under LC_ALL=C.
    if sys.platform == "linux" and sys.getfilesystemencoding() == "utf-8":
        environment["LC_ALL"] = "C.UTF-8"
    return environment


def property_in(command: list[str], name: str) -> str | None:
    """The value that `server_command` was given for a property."""
    prefix = f"-D{name}="
    return next((word.removeprefix(prefix) for word in command if word.startswith(prefix)), None)
