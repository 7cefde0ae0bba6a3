"""The real agent programs, pointed at a scripted model, and the steps of a script in each one's dialect.

    project.configure(CLAUDE.executor(project, model))
    model.play(CLAUDE.result({"plan": "..."}), CLAUDE.write("greeting.txt", "Hi\\n"), CLAUDE.result({}), ...)

Each `result` ends one call. Tests that use a program are marked `programs`.
"""

import json
import shlex
import shutil
import time
from pathlib import Path

from tests.support import tools
from tests.support.model_server import Refuse, Say, Use

KEY = "dummy-key-4-tests"


def _offline(model):
    """Whatever else a program would fetch goes to the model server, which refuses it."""
    return {"HTTPS_PROXY": model.url, "HTTP_PROXY": model.url, "NO_PROXY": "127.0.0.1"}


def _installed(package, program):
    return str(tools.npm(package) / ".bin" / program)


def _node_path(project):
    return {"PATH": f"{project.env['PATH']}:{_NODE.parent}"} if _NODE else {}


# Found before any test swaps PATH.
_NODE = (found := shutil.which("node")) and Path(found)


class Agent:
    """The errors here are OpenAI's."""

    harness = None
    writable = ()
    """What `[sandbox] writable` must list, where Earnest cannot know the program's state folders."""

    def executor(self, project, model, **settings):
        """A table for `Project.configure`. The `env` and `flags` in `settings` are added to its own."""
        own = self.settings(project, model)
        env = own["env"] | settings.get("env", {})
        flags = [*own.get("flags", []), *settings.get("flags", [])]
        return {"id": self.harness, "harness": self.harness, **own, **settings, "env": env, "flags": flags}

    def result(self, value):
        return Say(f"That is all.\n```json\n{json.dumps(value)}\n```")

    def write(self, path, text):
        return self.shell(f"printf %s {shlex.quote(text)} > {shlex.quote(path)}")

    def no_credit(self):
        message = "You exceeded your current quota, please check your plan and billing details."
        return self._refuse(429, "insufficient_quota", message)

    def bad_key(self):
        return self._refuse(401, "invalid_api_key", "Incorrect API key provided.")

    def no_model(self):
        message = "The model `gone` does not exist or you do not have access to it."
        return self._refuse(404, "model_not_found", message)

    def rate_limit(self):
        return self._refuse(429, "rate_limit_exceeded", "Rate limit reached for requests.")

    def outage(self):
        return self._refuse(529, "overloaded_error", "Overloaded")

    def overflow(self):
        message = "This model's maximum context length is 128000 tokens."
        return self._refuse(400, "context_length_exceeded", message)

    def usage_window(self, resets_at):
        seconds = round(resets_at - time.time())
        return Refuse(429, {"type": "rate_limit_error", "message": "Slow down."}, {"retry-after": seconds})

    def _refuse(self, status, code, message):
        return Refuse(status, {"type": code, "code": code, "message": message}, {"retry-after-ms": 1})


class OpenAiApi(Agent):
    harness = "openai"

    def settings(self, project, model):
        return {"base_url": f"{model.url}/v1", "model": "scripted", "env": {"OPENAI_API_KEY": KEY}}


class AnthropicApi(Agent):
    harness = "anthropic"

    def settings(self, project, model):
        return {"base_url": model.url, "model": "scripted", "env": {"ANTHROPIC_API_KEY": KEY}}

    def no_credit(self):
        return self._refuse(400, "invalid_request_error", "Your credit balance is too low to access the API.")

    def bad_key(self):
        return self._refuse(401, "authentication_error", "invalid x-api-key")

    def no_model(self):
        return self._refuse(404, "not_found_error", "model: gone")

    def overflow(self):
        return self._refuse(
            400, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum"
        )


class Claude(AnthropicApi):
    harness = "claude"
    package = "@anthropic-ai/claude-code@2.1.358"

    def settings(self, project, model):
        # Only a subscription has usage windows, hence a token and not a key.
        env = {"ANTHROPIC_BASE_URL": model.url, "CLAUDE_CODE_OAUTH_TOKEN": KEY, **_offline(model)}
        env |= {"CLAUDE_CODE_MAX_RETRIES": "0", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return {"command": [_installed(self.package, "claude")], "model": "sonnet", "env": env}

    def result(self, value):
        return Use("StructuredOutput", value)

    def create(self, path, text):
        return Use("Write", {"file_path": path, "content": text})

    def shell(self, command):
        return Use("Bash", {"command": command})

    def mcp_tool(self, server, tool):
        return Use(f"mcp__{server}__{tool}", {})

    def usage_window(self, resets_at):
        window = {"status": "rejected", "reset": int(resets_at), "representative-claim": "five_hour"}
        headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in window.items()}
        return Refuse(429, {"type": "rate_limit_error", "message": "Slow down."}, headers)


class Codex(Agent):
    harness = "codex"
    package = "@openai/codex@0.177.3"

    def settings(self, project, model):
        provider = f'name="scripted",base_url="{model.url}/v1",env_key="OPENAI_API_KEY"'
        overrides = [
            f"model_providers.scripted={{{provider},request_max_retries=0,stream_max_retries=0}}",
            *('model_provider="scripted"', "analytics.enabled=false"),
            *("features.plugins=false", "features.apps=false"),
        ]
        return {
            "command": [_installed(self.package, "codex")],
            "model": "gpt-5.5",
            "flags": [word for override in overrides for word in ("-c", override)],
            "env": {"OPENAI_API_KEY": KEY, **_offline(model), **_node_path(project)},
        }

    def result(self, value):
        return Say(json.dumps(value))

    def create(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        return Use("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\n")

    def shell(self, command):
        return Use("exec_command", {"cmd": command, "login": False})

    def mcp_tool(self, server, tool):
        return Use(tool, {}, namespace=f"mcp__{server}")

    def usage_window(self, resets_at):
        return Refuse(429, {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": int(resets_at)})


class Gemini(Agent):
    harness = "gemini"
    package = "@google/gemini-cli@0.72.0"

    def settings(self, project, model):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "maxAttempts": 1},
        }
        (project.home / ".gemini").mkdir(exist_ok=True)
        (project.home / ".gemini/settings.json").write_text(json.dumps(settings))
        env = {"GEMINI_API_KEY": KEY, "GOOGLE_GEMINI_BASE_URL": model.url}
        env |= _offline(model) | _node_path(project)
        return {"command": [_installed(self.package, "gemini")], "model": "gemini-2.5-pro", "env": env}

    def create(self, path, text):
        return Use("write_file", {"file_path": path, "content": text})

    def shell(self, command):
        return Use("run_shell_command", {"command": command})

    def bad_key(self):
        return Refuse(400, {"code": 400, "message": "API key not valid. Please pass a valid API key."})

    def no_model(self):
        return Refuse(404, {"code": 404, "message": "models/gone is not found for API version v1beta."})

    def daily_quota(self):
        violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}
        details = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}]
        return Refuse(429, {"code": 429, "message": "Quota exceeded.", "details": details})


class OpenCode(Agent):
    harness = "opencode"
    package = "opencode-ai@1.19.5"

    def settings(self, project, model):
        scripted = {"reasoning": True, "cost": {"input": 3, "output": 15}}
        scripted["modalities"] = {"input": ["text", "image"], "output": ["text"]}
        options = {"baseURL": f"{model.url}/v1", "apiKey": KEY}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": scripted}}
        env = {"OPENCODE_CONFIG_CONTENT": json.dumps({"provider": {"loopback": provider}})}
        env |= {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"}
        env |= {"OPENCODE_DISABLE_LSP_DOWNLOAD": "1", **_offline(model)}
        return {"command": [_installed(self.package, "opencode")], "model": "loopback/scripted", "env": env}

    def create(self, path, text):
        return Use("write", {"filePath": path, "content": text})

    def shell(self, command):
        return Use("bash", {"command": command, "description": "Run it"})

    def mcp_tool(self, server, tool):
        return Use(f"{server}_{tool}", {})


class OpenCodeOverAcp(OpenCode):
    harness = "acp"
    writable = tuple(f"~/{home}/opencode" for home in (".local/share", ".local/state", ".cache", ".config"))

    def settings(self, project, model):
        own = super().settings(project, model)
        # Else its request for a title would take a step of the script, and plan mode would run commands.
        modes = {"title": {"disable": True}, "plan": {"permission": {"bash": "deny"}}}
        config = json.loads(own["env"]["OPENCODE_CONFIG_CONTENT"]) | {"agent": modes}
        own["env"]["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
        return own | {"flags": ["acp"]}


class GeminiOverAcp(Gemini):
    harness = "acp"
    writable = ("~/.gemini",)

    def settings(self, project, model):
        own = super().settings(project, model)
        return own | {"flags": ["--acp", "--skip-trust", "--model", own["model"]]}


class Aider(Agent):
    """It has no tools, so one answer holds both the edit and the result."""

    harness = "aider"
    package = "aider-chat==0.86.2"

    def settings(self, project, model):
        env = {"OPENAI_API_BASE": f"{model.url}/v1", "OPENAI_API_KEY": KEY}
        env |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", **_offline(model)}
        command = [str(tools.pypi(self.package) / "bin/aider")]
        return {"command": command, "model": "openai/o3-mini", "env": env}

    def create(self, path, text, result=None):
        edit = f"{path}\n```\n<<<<<<< SEARCH\n=======\n{text}>>>>>>> REPLACE\n```\n"
        return Say(edit + json.dumps(result or {}))


CLAUDE, CODEX, GEMINI, OPENCODE, AIDER = Claude(), Codex(), Gemini(), OpenCode(), Aider()
ACP_OPENCODE, ACP_GEMINI = OpenCodeOverAcp(), GeminiOverAcp()
OPENAI, ANTHROPIC = OpenAiApi(), AnthropicApi()
