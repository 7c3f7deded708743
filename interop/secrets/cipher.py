"""Passes standard input through the upstream engine's cipher, with the key in A2AT_CRED_KEY."""

import sys

from workflow_engine.client import credential_crypto as cipher  # type: ignore[import-untyped]


def main() -> None:
    text = sys.stdin.buffer.read().decode()
    result = cipher.encrypt(text) if sys.argv[1] == "encrypt" else cipher.decrypt_if_needed(text)
    if result is None:
        sys.exit("the value did not decrypt")
    sys.stdout.buffer.write(result.encode())


if __name__ == "__main__":
    main()
