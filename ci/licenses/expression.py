"""SPDX licence expressions, and what they mean for a GPL host."""

import re

# One way to comply: every licence in it applies.
Choice = frozenset[str]

# After the Free Software Foundation's list of licences. LLVM's exception waives the terms of
# Apache-2.0 that conflict with GPLv2.
FITS_GPL2 = frozenset(
    "0BSD,Apache-2.0 WITH LLVM-exception,BSD-2-Clause,BSD-3-Clause,BSL-1.0,CC0-1.0,GPL-2.0-only,GPL-2.0-or-later,"
    "ICU,ISC,MIT,MIT-0,PostgreSQL,Unicode-3.0,Unicode-DFS-2016,Unlicense,Zlib".split(",")
)
FITS_GPL3 = FITS_GPL2 - {"GPL-2.0-only"} | {"Apache-2.0"}


class LicenseError(Exception):
    """A failure that the user can act on."""


def normalized(text: str) -> str:
    """Old manifests write OR as a slash."""
    return re.sub(r"\s*/\s*", " OR ", text.strip())


def choices(text: str) -> set[Choice]:
    """Every way to comply with an expression. WITH binds tightest, then AND, then OR."""
    tokens = re.findall(r"[()]|[^\s()]+(?: WITH [^\s()]+)?", normalized(text))
    invalid = LicenseError(f"'{text}' is not an SPDX licence expression")

    def accept(token: str) -> bool:
        return tokens[:1] == [token] and bool(tokens.pop(0))

    def term() -> set[Choice]:
        if accept("("):
            inner = any_of()
            if accept(")"):
                return inner
        elif tokens and tokens[0] not in ("AND", "OR", ")"):
            return {frozenset([tokens.pop(0)])}
        raise invalid

    def all_of() -> set[Choice]:
        found = term()
        while accept("AND"):
            right = term()
            found = {a | b for a in found for b in right}
        return found

    def any_of() -> set[Choice]:
        found = all_of()
        while accept("OR"):
            found |= all_of()
        return found

    found = any_of()
    if tokens:
        raise invalid
    return found


def licenses(text: str) -> frozenset[str]:
    """Every licence that an expression names."""
    return frozenset().union(*choices(text))


def offers(text: str, acceptable: frozenset[str]) -> bool:
    """Whether one can comply with an expression using only the acceptable licences."""
    return any(choice <= acceptable for choice in choices(text))
