"""Points OpenCode, in either version, at a scripted model."""

import json

OFF = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "FREE_MODELS")


def use_model(desk, url):
    """Write the user's config, with the models `mock/m` (the default) and `mock/other`. Returns its path."""
    # In dollars for a million tokens, so that each scripted step costs $0.002.
    model = {"cost": {"input": 10, "output": 100}, "limit": {"context": 200_000, "output": 8000}}
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"m": model, "other": model},
    }
    config = {
        "$schema": "https://opencode.ai/config.json",
        "provider": {"mock": provider},
        "model": "mock/m",
        "small_model": "mock/m",
        "enabled_providers": ["mock"],
        "autoupdate": False,
        "share": "disabled",
    }
    path = desk.home / ".config/opencode/opencode.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(config, indent=2))
    for feature in OFF:
        desk.setenv(f"OPENCODE_DISABLE_{feature}", "1")
    desk.setenv("npm_config_offline", "true")
    return path
