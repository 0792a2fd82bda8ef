"""Judges a value by the name that it goes under. The weaker the name, the more the value must look secret."""

import re
from enum import IntEnum
from functools import lru_cache

HOLE = "\ufffc"  # Stands for a reference while the text around it is looked at.


class SecretLikelihood(IntEnum):
    """How likely it is, going by its name alone, that a value is secret."""

    NOT = 0
    FAINTLY = 1  # SLACK_TOKEN_USER, code: only a random value is a secret.
    PARTLY = 2  # MAPS_KEY, credentials: all but a plain word is.
    CLEARLY = 3  # API_KEY, password: any value is.


_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_KINDS_OF_KEY = "api|access|private|secret|license|master|app|auth|signing|encryption|subscription|admin"
_CLEAR = re.compile(
    rf".*(?:token|secret|passw(?:or)?d|phrase|cookie|authorization|mnemonic|(?:{_KINDS_OF_KEY})key)s?|"
    r"pass|pw|pwd|pat|bearer|jwt"
)
_CLEAR_PAIRS = (("api", "hash"), ("session", "string"))
_PARTIAL = re.compile(r".*credentials?|creds|keys?|auth|sig|signature|pin")
_FAINT = re.compile(r"code|session(?:id)?|sid|salt|seed|hmac|totp|otp|ak")
# After a secret's word, these say that the value is something about the secret.
_ABOUT_IT = re.compile(
    "files?|path|dir|directory|folder|url|uri|endpoint|host|port|id|arn|names?|vars?|env|type|mode|method|"
    "provider|count|limit|length|size|ttl|timeout|expiry|lifetime|enabled|required|prefix|scopes?|store|"
    "source|command|cmd|user|username|email|region|domain|issuer|audience|server|version|format|algorithm|"
    "alg|scheme|field|param|location|backend|budget|ring|vault"
)
_HARMLESS_FIRST_WORD = re.compile("max|min|num|no|use|enable|disable|skip|allow|require|public|sort")
_NAMING_KEY = re.compile(
    "project|space|issue|ticket|board|team|org|repo|partition|sort|primary|foreign|row|cache|object|routing"
)

NOT_A_SECRET = re.compile(
    r"(?i)|true|false|yes|no|on|off|none|null|oauth2?|basic|bearer|auto|"
    r"(?:bearer )?(?:(?-i:\$[A-Z_][A-Z0-9_]*)|%\w+%|\$\{[\w.:]+\}|\{(?:env|file):[^}]+\})|op://.*|"
    # What a header command has in its token's place.
    r"""(?:(?:bearer|basic|token) )?(?:['"(\\ ]*|%s|(?:\$\(|`|\\\().*)|(?:bearer|basic|token) \$[a-z_]+"""
)
_PATH = re.compile(
    rf"(?:~|\.\.?|[A-Za-z]:|{HOLE})[/\\].*|/[\w.@ /-]*|"
    r"[\w./\\-]{1,200}\.(?:json|pem|key|p8|p12|pfx|crt|txt|ya?ml|toml|ini|env)"
)
_TOKEN_LIKE_A_PATH = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?:[A-Za-z0-9/]{20,}|/[\w-]{12,})")
_PASSWORD_WORD = re.compile(r"(?i)pass|pw|secret|pin\b")
_PLAIN_WORDS = re.compile(
    r"(?i)(?!.*(?:pass|secret|token|key))(?:[a-z]{1,8}(?:[_.-][a-z]{1,8})?(?:-\d{1,5})?)"
)
_HEADER_NAME = re.compile(r"(?i)authorization|[a-z]+(?:-[a-z]+)+")
_CHANGE_OF_KIND = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")


@lru_cache(maxsize=4096)
def likelihood_of(name: str) -> SecretLikelihood:
    """The last word that says anything decides."""
    words = [word.lower() for word in _WORDS.findall(name[:200])]
    if not words or name in ("PWD", "OLDPWD", "SSH_AUTH_SOCK") or _HARMLESS_FIRST_WORD.fullmatch(words[0]):
        return SecretLikelihood.NOT
    is_about_it = False
    for before, word in reversed(list(zip(["", *words], words, strict=False))):
        likelihood = _likelihood_of_word(before, word)
        if is_about_it and likelihood:
            return (
                SecretLikelihood.FAINTLY if likelihood is SecretLikelihood.CLEARLY else SecretLikelihood.NOT
            )
        if likelihood > SecretLikelihood.FAINTLY or (likelihood and word == words[-1]):
            return likelihood
        is_about_it |= bool(_ABOUT_IT.fullmatch(word))
    return SecretLikelihood.NOT


def _likelihood_of_word(before: str, word: str) -> SecretLikelihood:
    is_key = word in ("key", "keys")
    if _CLEAR.fullmatch(before + word if is_key else word) or (before, word) in _CLEAR_PAIRS:
        return SecretLikelihood.CLEARLY
    if is_key and before in ("public", "publishable"):
        return SecretLikelihood.NOT
    if _FAINT.fullmatch(word) or (is_key and _NAMING_KEY.fullmatch(before)):
        return SecretLikelihood.FAINTLY
    return SecretLikelihood.PARTLY if _PARTIAL.fullmatch(word) else SecretLikelihood.NOT


def is_secret_name(name: str) -> bool:
    """For when there is no value to look at."""
    return likelihood_of(name) >= SecretLikelihood.PARTLY


def is_secret_under(name: str, value: str) -> bool:
    likelihood = likelihood_of(name)
    if not likelihood or NOT_A_SECRET.fullmatch(value) or (value == name and "_" in name):
        return False
    if _PATH.fullmatch(value) and not _TOKEN_LIKE_A_PATH.fullmatch(value):
        return False
    if likelihood is SecretLikelihood.FAINTLY or (
        name.lower().endswith("header") and _HEADER_NAME.fullmatch(value)
    ):
        return looks_random(value)
    if value.isdigit() and len(value) < 10:
        return bool(_PASSWORD_WORD.search(name))
    return likelihood is SecretLikelihood.CLEARLY or not _PLAIN_WORDS.fullmatch(value)


def looks_random(value: str) -> bool:
    """One long word that often changes between small letters, capitals and digits."""
    is_one_word = len(value) >= 12 and re.fullmatch(r"[\w+/=.~-]+", value)
    return bool(is_one_word) and len(_CHANGE_OF_KIND.findall(value)) >= max(4, len(value) / 6)
