"""Who a token, a browser's session or a link to sign in stands for."""

import hmac
import re
import secrets
import time
from functools import partial
from urllib.parse import quote_plus

from ..api.caller import Caller
from ..http.admission import Admission
from .tokens import PREFIX, Tokens, hash_of

LINK_SECONDS = 15 * 60

_SECRET_IN_A_URL = re.compile(
    rf"(?i)(?<=token=)[^&\s]+|(?<=[?&]code=)[^&\s]+|{PREFIX}[0-9a-f]{{8,}}"
)
_ANYBODY = Admission(Caller(), "", lambda: True)


class Access:
    """`token` is the owner's, which may write under any agent's name. With none, anybody may."""

    def __init__(
        self, token: str | None = None, named: Tokens | None = None, *, is_password: bool = False
    ) -> None:
        self._token = token
        self._owners_key = token and hash_of(token.encode())
        self._named = named
        self.is_password = is_password
        """Whether a browser is to ask for the token in its own dialog."""
        self._session_secret = secrets.token_bytes(32)
        self._link_deadlines: dict[str, float] = {}

    @property
    def is_open(self) -> bool:
        return self._token is None

    def of_token(self, offered: bytes) -> Admission | None:
        # A named token keeps its name and its limits even where none is needed.
        if self.is_open and not offered.startswith(PREFIX.encode()):
            return _ANYBODY
        return self._admission(hash_of(offered))

    def session_for(self, admission: Admission) -> str:
        """A cookie's value. It is not the token, since a browser sends it to every port."""
        return hmac.new(self._session_secret, admission.key.encode(), "sha256").hexdigest()

    def of_session(self, offered: str) -> Admission | None:
        """A session only reads. It ends when its token is revoked, or the service stops."""
        for key in self._keys():
            if (found := self._admission(key)) and hmac.compare_digest(
                self.session_for(found).encode(), offered.encode(errors="replace")
            ):
                return found._replace(caller=Caller(read_only=True), key=f"session of {key}")
        return None

    def new_link_code(self) -> str:
        """It is printed, and so may reach a log. So it is not the token, and works only once."""
        code = secrets.token_urlsafe(24)
        self._link_deadlines[hash_of(code.encode())] = time.monotonic() + LINK_SECONDS
        return code

    def of_link_code(self, code: str) -> Admission | None:
        deadline = self._link_deadlines.pop(hash_of(code.encode(errors="replace")), None)
        is_in_time = deadline is not None and time.monotonic() < deadline
        return self._admission(self._owners_key) if is_in_time and self._owners_key else None

    def without_secrets(self, text: str) -> str:
        """For an address that is logged or shown. A client may have put its token there."""
        text = _SECRET_IN_A_URL.sub("...", text)
        for spelling in (self._token, quote_plus(self._token)) if self._token else ():
            text = text.replace(spelling, "...")
        return text

    def _keys(self) -> list[str]:
        named = self._named.all() if self._named else []
        return [*filter(None, [self._owners_key]), *(each.sha256 for each in named)]

    def _admission(self, key: str) -> Admission | None:
        caller = self._caller(key)
        return caller and Admission(caller, key, partial(self._is_known, key))

    def _is_known(self, key: str) -> bool:
        return self._caller(key) is not None

    def _caller(self, key: str) -> Caller | None:
        if self._owners_key and hmac.compare_digest(key, self._owners_key):
            return Caller()
        named = self._named.all() if self._named else []
        found = next((each for each in named if hmac.compare_digest(key, each.sha256)), None)
        return found and Caller(found.name, found.read_only, found.feeds)
