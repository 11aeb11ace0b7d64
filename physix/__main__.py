"""Starts the `physix` command."""

import atexit
import gc


def main() -> None:
    # Importing makes many objects that live until the end. Collecting among them, at the start
    # and again at exit, would take a fifth of a short command's time.
    gc.disable()
    from physix import cli

    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)
    cli.main()


if __name__ == "__main__":
    main()
