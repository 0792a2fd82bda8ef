"""Which of a person's variables a server needs to work as in their shell, and which it must not get."""

import re

from mcpctl.formats.secret_names import is_secret_name

# A launcher takes MCPCTL_FORWARDED_NAME as NAME, unless it has that already.
FORWARD_PREFIX = "MCPCTL_FORWARDED_"

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
# Each names a file of certificates that count beside the system's.
EXTRA_CA_VARIABLES = ("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "CODEX_CA_CERTIFICATE")
CA_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", *EXTRA_CA_VARIABLES)
NETWORK_VARIABLES = (*_PROXIES, *map(str.lower, _PROXIES), *CA_VARIABLES)

# A client can forward only what is named, so these are the usual members of the families below.
SESSION_VARIABLES = (
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "DBUS_SESSION_BUS_ADDRESS", "SSH_AUTH_SOCK"),
    *("XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"),
    *("DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_CONFIG", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY"),
    *("NPM_CONFIG_REGISTRY", "npm_config_registry", "NPM_CONFIG_USERCONFIG", "PIP_INDEX_URL"),
    *("UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_CACHE_DIR", "UV_NATIVE_TLS"),
    *("NVM_DIR", "VOLTA_HOME", "ASDF_DATA_DIR", "MISE_DATA_DIR", "PYENV_ROOT", "JAVA_HOME"),
)

# What the usual password managers need to find their store and their session. No server gets these.
PASSWORD_MANAGER_VARIABLES = (
    *("GNUPGHOME", "GPG_TTY", "PASSWORD_STORE_DIR", "GH_CONFIG_DIR", "AWS_PROFILE"),
    *("OP_ACCOUNT", "OP_SERVICE_ACCOUNT_TOKEN", "BW_SESSION", "VAULT_ADDR", "VAULT_TOKEN"),
)
ALWAYS_PASSED = ("HOME", "USER", "USERPROFILE", "PATH")  # By every client.
ALWAYS_PASSED_ON_WINDOWS = (
    *("APPDATA", "LOCALAPPDATA", "HOMEDRIVE", "HOMEPATH", "USERNAME", "TEMP"),
    *("PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "PROCESSOR_ARCHITECTURE"),
)

_SYSTEM = {
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "LANGUAGE", "TZ", "TMPDIR", "TEMP", "TMP"),
    *ALWAYS_PASSED_ON_WINDOWS,
    *(
        "PATHEXT",
        "COMSPEC",
        "WINDIR",
        "USERPROFILE",
        "PROGRAMDATA",
        "ALLUSERSPROFILE",
        "PUBLIC",
        "PSMODULEPATH",
    ),
    *(f"{common}PROGRAM{each}" for common in ("", "COMMON") for each in ("FILES", "FILES(X86)", "W6432")),
    *("OS", "COMPUTERNAME", "USERDOMAIN", "NUMBER_OF_PROCESSORS"),
    *map(str.upper, (*NETWORK_VARIABLES, *SESSION_VARIABLES)),
}
# These patterns are compiled when first used, which most commands never do.
_FAMILIES = (
    r"(?i)(?:XDG|DBUS|DOCKER|P?NPM_CONFIG|BUN_CONFIG|YARN|COREPACK|UV|PIP|PIPX)_.+|"
    r"(?:NVM|FNM|NODENV|VOLTA|ASDF|MISE|PYENV|RBENV|SDKMAN)_.+|"
    r"SSH_AGENT_PID|CONTAINER_HOST|WSL_(?:DISTRO_NAME|INTEROP)|NODE_USE_(?:ENV_PROXY|SYSTEM_CA)|"
    r"(?:PNPM|CARGO|RUSTUP)_HOME|RUSTUP_TOOLCHAIN|BUN_INSTALL|DENO_DIR|DOTNET_ROOT|GO(?:ROOT|PATH|PROXY)"
)
# A runner cannot fetch its package from a private index without these. Other secrets stay out.
_INDEX_CREDENTIALS = r"(?i)UV_INDEX_.+|P?NPM_CONFIG_.*_(?:auth|authToken|password)|(?:COREPACK|YARN)_NPM_.+"
# These load code into a program, or choose what a runner runs. An outer npx leaves its own behind.
_LOADS_CODE = (
    r"(?i)LD_(?:PRELOAD|AUDIT|LIBRARY_PATH)|DYLD_\w+|NODE_(?:OPTIONS|PATH)|PYTHON(?:PATH|HOME|STARTUP)|"
    r"RUBY(?:OPT|LIB)|PERL5(?:OPT|LIB)|(?:JAVA_TOOL|_JAVA|JDK_JAVA)_OPTIONS|BASH_ENV|DOTNET_STARTUP_HOOKS|"
    r"P?NPM_CONFIG_(?:NODE.OPTIONS|SCRIPT.SHELL|ONLOAD.SCRIPT|CALL|PACKAGE)|(?:UV|MISE)_ENV_FILE|"
    r"YARN_(?:YARN_PATH|PLUGINS)"
)


def loads_code(name: str) -> bool:
    return bool(re.fullmatch(_LOADS_CODE, name))


def changes_what_runs(name: str) -> bool:
    """PATH chooses which program a command's name means."""
    return loads_code(name) or name.upper() == "PATH"


def is_needed_in_a_sandbox(name: str, *, has_the_network: bool) -> bool:
    """Any program needs these, and none of them is a secret or leads to a socket."""
    names = NETWORK_VARIABLES if has_the_network else CA_VARIABLES
    return name in names or bool(re.fullmatch(r"PATH|HOME|USER|LOGNAME|LANG|LANGUAGE|LC_\w+|TZ", name))


def belongs_to_session(name: str) -> bool:
    if name.upper() in _SYSTEM or name.upper().startswith("LC_") or re.fullmatch(_INDEX_CREDENTIALS, name):
        return True
    return bool(re.fullmatch(_FAMILIES, name)) and not is_secret_name(name) and not loads_code(name)
