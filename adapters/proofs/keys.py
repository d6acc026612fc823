"""Ed25519 keys in PEM, as `openssl genpkey -algorithm ed25519` and `openssl pkey -pubout` write."""

import logging
import os
import re
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ...ontology.errors import InputError
from .documents import read_at_most

_PEM = serialization.Encoding.PEM
_MOST_KEY_BYTES = 64 * 2**10
_MARKS_OF_A_PROJECT = "ontopin.toml", ".git"

_log = logging.getLogger("ontopin")


class PublicKey:
    def __init__(self, file: Path) -> None:
        text, key = read_at_most(file, _MOST_KEY_BYTES), None
        with suppress(ValueError, UnsupportedAlgorithm):
            key = serialization.load_pem_public_key(text)
        if not isinstance(key, Ed25519PublicKey):
            is_private = b"PRIVATE KEY" in text
            raise InputError(
                f"{file}: it is {'a private' if is_private else 'not an Ed25519 public'} key.",
                hint="Give the file that ends in .pub, which `checkpoint` put beside the key.",
                code="bad-key",
            )
        self.key = key

    def accepts(self, signature: bytes, data: bytes, /) -> bool:
        with suppress(InvalidSignature):
            self.key.verify(signature, data)
            return True
        return False


def private_key(file: Path) -> Ed25519PrivateKey:
    if not file.exists():
        hint = "Check the name. `ontopin checkpoint --key FILE` makes a new one."
        raise InputError(f"{file}: there is no such key.", hint=hint, code="no-key")
    text, key = read_at_most(file, _MOST_KEY_BYTES), None
    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        key = serialization.load_pem_private_key(text, password=None)
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(
            f"{file}: it is not an Ed25519 private key in PEM, with no passphrase.",
            hint="Give such a key, or have `ontopin checkpoint` make one under a new name.",
            code="bad-key",
        )
    if sys.platform != "win32" and file.stat().st_mode & 0o044:
        _log.warning("%s: others can read this private key. Run `chmod 600` on it.", file)
    public = public_file(file)
    if public.exists() and PublicKey(public).key != key.public_key():
        raise InputError(
            f"{public} is of another key than {file}, so it would refuse all that this signs.",
            hint="Put back the key that it belongs to, or move it away.",
            code="bad-key",
        )
    return key


def private_key_made_if_missing(file: Path) -> Ed25519PrivateKey:
    public = public_file(file)
    if public.exists() and not file.exists():
        raise InputError(
            f"{file}: there is no such key, though {public} is there.",
            hint="Put the key back. If it is lost, keep the public key, and choose a new name.",
            code="no-key",
        )
    if not file.exists():
        form = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        _create(file, Ed25519PrivateKey.generate().private_bytes(_PEM, *form), 0o600)
        _keep_out_of_git(file)
    key = private_key(file)
    # A key that is handed in, as from a secret store, may lie where nothing can be written.
    if not public.exists() and file.is_file() and os.access(file.parent, os.W_OK):
        info = serialization.PublicFormat.SubjectPublicKeyInfo
        _create(public, key.public_key().public_bytes(_PEM, info), 0o644)
    return key


def public_file(file: Path) -> Path:
    return file.with_name(f"{file.name}.pub")


def _create(file: Path, text: bytes, mode: int) -> None:
    """If two processes make it at once, the first one's stays."""
    try:
        with open(file, "xb", opener=partial(os.open, mode=mode)) as stream:
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
    except FileExistsError:
        pass
    except OSError as error:
        raise InputError(f"cannot write {file}: {error.strerror}.") from error


def _keep_out_of_git(file: Path) -> None:
    """The .gitignore of `init` covers only some names, and an older project's covers none."""
    file = file.resolve()
    for folder in file.parents:
        if any((folder / name).exists() for name in _MARKS_OF_A_PROJECT):
            with (folder / ".gitignore").open("a+b") as ignored:
                ignored.seek(0)
                text = ignored.read()
                if not file.suffix or os.fsencode(f"*{file.suffix}") not in text.splitlines():
                    name = re.sub(r"[\\*?\[ ]", r"\\\g<0>", file.relative_to(folder).as_posix())
                    line_end = b"\n" if text and not text.endswith(b"\n") else b""
                    ignored.write(line_end + os.fsencode(f"/{name}\n"))
            return
