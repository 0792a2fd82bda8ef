"""The clients that are given a prompt, so that the stand-in model sees which tools they offer."""

import hashlib
import json
import os
import re

from support.machine import write
from support.plain_web import running
from support.real_clients.driver import Driver
from support.real_clients.model import NAME, Model
from support.witness import TOOLS

PROMPT = "say hi"
_NO_STATISTICS = {"privacy": {"usageStatisticsEnabled": False}}


class Prompted(Driver):
    tool_name = "mcp__{server}__{tool}"

    def tools(self, awaited):
        with running(Model()) as model:
            self.prompt(model)
        # Only the witness's tools count, since a client's own can look like a server's.
        pattern = self.tool_name.format(server=r"([\w-]+)", tool=f"({'|'.join(TOOLS)})")
        return [match.groups() for name in self.offered(model) if (match := re.fullmatch(pattern, name))]

    def prompt(self, model):
        raise NotImplementedError

    def offered(self, model):
        return model.tool_names()


class Gemini(Prompted):
    tool_name = "mcp_{server}_{tool}"

    def prepare(self):
        with_key = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        write(self.home / ".gemini/settings.json", _NO_STATISTICS | with_key)
        write(self.home / ".gemini/trustedFolders.json", {self.project: "TRUST_FOLDER"})

    def prompt(self, model):
        os.environ.update(GOOGLE_GEMINI_BASE_URL=model.base, GEMINI_API_KEY="none")
        # With nobody to ask, it leaves out each tool that would need approval.
        self.run("gemini", "--model", NAME, "--approval-mode", "yolo", "--prompt", PROMPT)


class OpenCode(Prompted):
    tool_name, program = "{server}_{tool}", "opencode"

    def prepare(self):
        (self.home / ".config" / self.program).mkdir(parents=True)

    def prompt(self, model):
        options = {"baseURL": model.url, "apiKey": "none"}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {NAME: {}}}
        os.environ[f"{self.program.upper()}_CONFIG_CONTENT"] = json.dumps({"provider": {"local": provider}})
        self.run(self.program, "run", "--model", f"local/{NAME}", "--title", "test", PROMPT)


class Kilo(OpenCode):
    program = "kilo"

    def prepare(self):
        super().prepare()
        os.environ.update(
            KILO_DISABLE_MODELS_FETCH="1", KILO_DISABLE_AUTOUPDATE="1", KILO_TELEMETRY_LEVEL="off"
        )

    def offered(self, model):
        return [name for name in model.tool_names() if name != "board_read"]  # One of its own.


class Copilot(Prompted):
    tool_name = "{server}-{tool}"

    def prepare(self):
        os.environ["COPILOT_OFFLINE"] = "true"
        write(self.home / ".copilot/config.json", {"trustedFolders": [self.project]})

    def prompt(self, model):
        os.environ.update(COPILOT_PROVIDER_BASE_URL=model.url, COPILOT_MODEL=NAME)
        self.run("copilot", "--prompt", PROMPT)


class Cline(Prompted):
    tool_name = "{server}__{tool}"

    def prepare(self):
        os.environ.update(
            CLINE_NO_AUTO_UPDATE="1", CLINE_TELEMETRY_DISABLED="1", CLINE_SESSION_BACKEND_MODE="local"
        )

    def prompt(self, model):
        self.run("cline", "auth", "-p", "openai-compatible", "-k", "none", "-m", NAME, "-b", model.url)
        self.run("cline", "--auto-approve", "false", PROMPT)


class Qwen(Prompted):
    def prepare(self):
        write(self.home / ".qwen/settings.json", _NO_STATISTICS)

    def prompt(self, model):
        os.environ.update(OPENAI_BASE_URL=model.url, OPENAI_API_KEY="none", OPENAI_MODEL=NAME)
        # An approval is of an entry's content, so it follows sync.
        self.run("qwen", "mcp", "approve", "--all")
        self.run("qwen", "--auth-type", "openai", "--prompt", PROMPT)

    def offered(self, model):
        """It names them in the conversation, for the model to load."""
        return re.findall(r"mcp__[\w-]+", json.dumps(model.requests[0]))


class Kimi(Prompted):
    def prepare(self):
        os.environ.update(KIMI_DISABLE_TELEMETRY="1", KIMI_CODE_NO_AUTO_UPDATE="1")
        spelled = os.path.normcase(self.project).replace("\\", "/")
        key = f"wd_{self.mcpctl.project.name}_{hashlib.sha256(spelled.encode()).hexdigest()[:12]}"
        write(self.home / ".kimi-code/workspace-trust" / key, {"root": self.project, "trustedAt": 1})

    def prompt(self, model):
        os.environ.update(
            KIMI_MODEL_PROVIDER_TYPE="openai",
            KIMI_MODEL_BASE_URL=model.url,
            KIMI_MODEL_NAME=NAME,
            KIMI_MODEL_API_KEY="none",
        )
        self.run("kimi", "--prompt", PROMPT)


class Vibe(Prompted):
    """It names only the servers to the model, which has to ask for their tools."""

    tool_name = r"mcp_{server}\.{tool}"

    def prepare(self):
        write(self.home / ".vibe/config.toml", "enable_telemetry = false\n")
        write(self.home / ".vibe/trusted_folders.toml", f'trusted = ["{self.project}"]\n')

    def prompt(self, model):
        os.environ.update(
            VIBE_ACTIVE_MODEL=NAME,
            VIBE_PROVIDERS=json.dumps([{"name": "local", "api_base": model.url, "api_key_env_var": ""}]),
            VIBE_MODELS=json.dumps([{"name": NAME, "alias": NAME, "provider": "local"}]),
        )
        model.calls_for = self._searches
        self.run("vibe", "--prompt", PROMPT)

    def offered(self, model):
        return re.findall(r"mcp_\w+\.\w+", " ".join(self._results(model.requests[-1])))

    def _searches(self, request):
        if self._results(request):
            return []
        servers = re.findall(r"(?m)^- (mcp_\w+)", request["messages"][0]["content"])
        searches = [{"mode": "all_connector_capabilities", "connectors": [server]} for server in servers]
        return [{"name": "search_tool_functions", "arguments": json.dumps(search)} for search in searches]

    def _results(self, request):
        return [message["content"] for message in request["messages"] if message["role"] == "tool"]
