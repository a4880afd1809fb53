"""Stretto makes AI coding agents follow a workflow, and shows that they did."""

from stretto_hookspecs import Caller, StrettoError

from .engine import Engine

__all__ = ["Caller", "Engine", "StrettoError"]
