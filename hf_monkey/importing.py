"""The user's own functions, named as `module:function`."""

import sys
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from hf_monkey.errors import MonkeyError
from hf_monkey.messages import reason


def import_function(name: str, role: str) -> Callable[..., Any]:
    """The module is looked for in the working folder as well. `role` says in a complaint what the function is for."""
    sys.path.insert(0, "")
    try:
        function = resolve_name(name)
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise MonkeyError(
            f"Cannot import {role} {name}: {reason(error)}. Give module:function, without `.py`."
        ) from error
    finally:
        sys.path.remove("")
    if not callable(function):
        raise MonkeyError(f"Cannot use {role} {name}: it is no function. Give one that takes a list of texts.")
    return function
