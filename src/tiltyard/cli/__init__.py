"""The `tiltyard` command."""

import sys
import traceback
import warnings

from tiltyard.cli.commands import app
from tiltyard.cli.display import show_error, show_text
from tiltyard.core.errors import InputError, TiltyardError

BAD_INPUT, OUR_FAULT = 2, 3


def main() -> None:
    """Run the command line, and exit with the status that the docs promise."""
    warnings.showwarning = lambda message, *_, **__: show_text(
        f"warning: {message}", "yellow", stderr=True
    )
    try:
        app(prog_name="tiltyard")
    except TiltyardError as error:
        show_error(str(error))
        sys.exit(BAD_INPUT if isinstance(error, InputError) else OUR_FAULT)
    except Exception:
        show_error(f"Tiltyard itself has failed. Please report this.\n{traceback.format_exc()}")
        sys.exit(OUR_FAULT)
