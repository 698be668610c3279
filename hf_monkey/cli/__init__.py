"""The command line: a thin layer over the Python interface."""

import io
import os
import sys

from hf_monkey.cli.commands import app
from hf_monkey.console import say
from hf_monkey.errors import MonkeyError, TooFewSamples
from hf_monkey.messages import as_flag, speaking


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        with speaking(as_flag):
            app(prog_name="hf-monkey", windows_expand_args=False)
    except TooFewSamples as error:
        say(str(error), "yellow")
        sys.exit(1)
    except MonkeyError as error:
        if os.environ.get("RANK", "0") == "0" or os.environ.get("LOCAL_RANK") == "0":
            say(f"Error: {error}", "red")
        sys.exit(2)
