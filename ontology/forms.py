"""The lexical spaces of the XSD datatypes that are not numbers, dates or instants."""

import re
from typing import NamedTuple

from .names import local_name
from .patterns import regex
from .vocabulary import XSD


class _Form(NamedTuple):
    pattern: str
    """An XPath regular expression that must match the whole text."""
    example: str


ZONE = r"(?:Z|[+-](?:(?:0[0-9]|1[0-3]):[0-5][0-9]|14:00))?"
DURATION = re.compile(
    r"(-?)P(?=.)(?:([0-9]+)Y)?(?:([0-9]+)M)?(?:([0-9]+)D)?"
    r"(?:T(?=.)(?:([0-9]+)H)?(?:([0-9]+)M)?(?:([0-9]+)(\.[0-9]+)?S)?)?"
)
_YEAR = r"-?([1-9][0-9]{3,}|0[0-9]{3})"
_MONTH = r"(0[1-9]|1[0-2])"
_DAY = r"(0[1-9]|[12][0-9]|3[01])"
_CLOCK = r"(([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]+)?|24:00:00(\.0+)?)"
_BASE64 = r"[A-Za-z0-9+/]"
_NC_NAME = r"[\i-[:]][\c-[:]]*"

NAMES = {
    XSD.Name: _Form(r"\i\c*", "part:a1"),
    XSD.NMTOKEN: _Form(r"\c+", "1a"),
    **{XSD[name]: _Form(_NC_NAME, "a1") for name in ("NCName", "ID", "IDREF", "ENTITY")},
}
_TEXTS = {
    XSD.normalizedString: _Form(r"[^\t\n\r]*", "text on one line, with no tab"),
    XSD.token: _Form(r"(\S+( \S+)*)?", "words with single spaces between them"),
    XSD.language: _Form(r"[A-Za-z]{1,8}(-[A-Za-z0-9]{1,8})*", "pt-BR"),
    **NAMES,
}
FORMS = {
    **_TEXTS,
    XSD.time: _Form(_CLOCK + ZONE, "09:30:00"),
    XSD.gYear: _Form(_YEAR + ZONE, "2024"),
    XSD.gYearMonth: _Form(f"{_YEAR}-{_MONTH}{ZONE}", "2024-03"),
    XSD.gMonth: _Form(f"--{_MONTH}{ZONE}", "--03"),
    XSD.gMonthDay: _Form(f"--(?!02-30|(0[2469]|11)-31){_MONTH}-{_DAY}{ZONE}", "--03-01"),
    XSD.gDay: _Form(f"---{_DAY}{ZONE}", "---01"),
    XSD.duration: _Form(DURATION.pattern, "P1DT2H"),
    XSD.dayTimeDuration: _Form(f"(?![^T]*[YM]){DURATION.pattern}", "P1DT2H"),
    XSD.yearMonthDuration: _Form(f"(?!.*[DT]){DURATION.pattern}", "P1Y6M"),
    XSD.hexBinary: _Form(r"([0-9A-Fa-f]{2})*+", "0FB7"),
    XSD.base64Binary: _Form(
        f"({_BASE64}{{4}})*+({_BASE64}{{2}}[AEIMQUYcgkosw048]=|{_BASE64}[AQgw]==)?", "b250b3Bpbg=="
    ),
    XSD.NMTOKENS: _Form(r"\c+(\s+\c+)*", "1a 2b"),
    **{XSD[n]: _Form(rf"{_NC_NAME}(\s+{_NC_NAME})*", "a1 b2") for n in ("IDREFS", "ENTITIES")},
    **{XSD[n]: _Form(f"({_NC_NAME}:)?{_NC_NAME}", "ex:a1") for n in ("QName", "NOTATION")},
}


def has_form(datatype: str, text: str) -> bool:
    """True if the text is a valid value. Surrounding space matters only in string datatypes."""
    if datatype == XSD.base64Binary:
        text = "".join(text.split())
    elif datatype not in _TEXTS:
        text = text.strip()
    return regex(FORMS[datatype].pattern).fullmatch(text) is not None


def form_of(datatype: str) -> str:
    """For a message: `an xsd:gYear, like 2024`."""
    return f"an xsd:{local_name(datatype)}, like {FORMS[datatype].example}"
