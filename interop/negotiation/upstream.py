"""The upstream A2A-T SDK, set up to render negotiation messages from data."""

import functools
import tempfile
from pathlib import Path
from typing import Any

from a2a_t.client import A2ATClient  # type: ignore[import-untyped]

EXTENSIONS = "https://projects.tmforum.org/a2aproject/telecommunication/extensions"
TASK = f"{EXTENSIONS}/Task-T/v1"
NEGOTIATION = f"{EXTENSIONS}/Negotiation-T/v1"

# The SDK cannot start without a model, though rendering from data never calls one.
NO_MODEL = """
A2AT_LLM_PROVIDER=openai
A2AT_LLM_MODEL=unused
A2AT_LLM_API_KEY=unused
A2AT_LLM_BASE_URL=http://model.invalid
"""


@functools.cache
def sdk(language: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, ".env")
        settings.write_text(f"A2AT_LANGUAGE={language}{NO_MODEL}")
        return A2ATClient(env_path=settings)


def template(kind: str, phase: str) -> str:
    return f"Negotiation-T/{kind}-negotiation/{phase}/v1"
