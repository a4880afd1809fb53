"""The contract of hooks that plugins declare."""

import pytest

from ... import ProviderKind
from .base import Contract


class HookContract(Contract):
    """A declared hook can be a function's name, and the engine can check what is returned for it."""

    hook = "stretto_hooks"

    def test_a_function_can_have_its_name(self, provider: ProviderKind) -> None:
        assert provider.name and f"stretto_{provider.name}".isidentifier(), 'Use letters, digits and "_".'
        assert not provider.name.startswith("stretto_"), 'Leave out "stretto_", which the engine puts before it.'

    def test_its_type_can_be_checked(self, provider: ProviderKind) -> None:
        try:
            isinstance(object(), provider.type)
        except TypeError as error:
            pytest.fail(f"Give a class, or a Protocol that is marked @runtime_checkable: {error}")
