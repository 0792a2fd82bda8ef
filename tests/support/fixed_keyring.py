"""A keyring that holds the key of the stored sample."""

from keyring.backend import KeyringBackend

KEY = "c2FtcGxlLWtleS1mb3ItdGhlLWZvcm1hdC10ZXN0cyE="


class Keyring(KeyringBackend):
    priority = 1

    def get_password(self, service, username):
        return KEY if service == "mcpctl" and username.startswith("credentials-") else None

    def set_password(self, service, username, password):
        raise NotImplementedError
