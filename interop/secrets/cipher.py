"""Passes standard input through the upstream engine's cipher, with the key in A2AT_CRED_KEY."""

import sys

from workflow_engine.client.credential_crypto import decrypt_if_needed, encrypt


def main() -> None:
    text = sys.stdin.buffer.read().decode()
    result = encrypt(text) if sys.argv[1] == "encrypt" else decrypt_if_needed(text)
    if result is None:
        sys.exit("the value did not decrypt")
    sys.stdout.buffer.write(result.encode())


if __name__ == "__main__":
    main()
