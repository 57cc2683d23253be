"""Optional packages, imported where they are used."""

import importlib
from types import ModuleType


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """Import a module, or name the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module.partition('.')[0]}; install it, or evalkit with its extra "
            f'`{extra}`, as in pip install ".[{extra}]".'
        ) from error
