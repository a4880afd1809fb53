"""The adapter for OpenAI's Codex CLI."""
