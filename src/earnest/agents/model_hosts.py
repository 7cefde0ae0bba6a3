"""The hosts of an executor's model API, which its calls may reach under an allow-list."""

import re
from collections.abc import Mapping, Sequence

from earnest.agents.harnesses.claude_provider import chosen_clouds
from earnest.config.schema import Executor, HarnessName
from earnest.core.allowlist import hosts_in

# Each program's own API, and where it renews a subscription's login.
_BY_HARNESS: dict[HarnessName, tuple[str, ...]] = {
    "claude": ("api.anthropic.com", "console.anthropic.com", "platform.claude.com"),
    "codex": ("api.openai.com", "auth.openai.com", "chatgpt.com"),
    "gemini": ("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"),
    "opencode": ("models.dev", "opencode.ai"),
}
_BY_KEY = {
    "ANTHROPIC_API_KEY": "api.anthropic.com",
    "OPENAI_API_KEY": "api.openai.com",
    "GEMINI_API_KEY": "generativelanguage.googleapis.com",
    "GOOGLE_GENERATIVE_AI_API_KEY": "generativelanguage.googleapis.com",
    "OPENROUTER_API_KEY": "openrouter.ai",
    "DEEPSEEK_API_KEY": "api.deepseek.com",
    "GROQ_API_KEY": "api.groq.com",
    "MISTRAL_API_KEY": "api.mistral.ai",
    "XAI_API_KEY": "api.x.ai",
}
_NAMES_AN_ADDRESS = r"\w+_(BASE_URL|API_BASE|ENDPOINT)|OLLAMA_HOST"


def model_hosts(executor: Executor, env: Mapping[str, str], flags: Sequence[str]) -> list[str]:
    """Never from the program's own settings files: an agent can write those, and so widen its list."""
    addresses = [value for name, value in env.items() if re.fullmatch(_NAMES_AN_ADDRESS, name)]
    return [
        *_BY_HARNESS.get(executor.harness, ()),
        *(host for key, host in _BY_KEY.items() if env.get(key)),
        *hosts_in([*addresses, *flags, executor.base_url or ""]),
        *_cloud_hosts(env),
    ]


def _cloud_hosts(env: Mapping[str, str]) -> list[str]:
    """Single hosts, since anyone can own a bucket under a cloud's domain."""
    hosts, chosen = [], {cloud.switch for cloud in chosen_clouds(env)}
    if "CLAUDE_CODE_USE_BEDROCK" in chosen:
        region = _region(env.get("AWS_REGION") or env.get("AWS_DEFAULT_REGION"), "us-east-1")
        services = ("bedrock-runtime", "bedrock", "sts", "oidc", "portal.sso")
        hosts += [f"{service}.{region}.amazonaws.com" for service in services]
    if "CLAUDE_CODE_USE_VERTEX" in chosen:
        regional = f"{_region(env.get('CLOUD_ML_REGION'), 'us-east5')}-aiplatform.googleapis.com"
        hosts += [regional, "aiplatform.googleapis.com", "oauth2.googleapis.com"]
    return hosts


def _region(named: str | None, default: str) -> str:
    """It may come from a settings file, so it must not be able to spell another host."""
    return named if named and re.fullmatch(r"[a-z]+(-[a-z]+)*-?[0-9]+", named) else default
