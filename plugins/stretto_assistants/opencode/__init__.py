"""OpenCode. One set of files and one launcher serve versions 1 and 2."""
