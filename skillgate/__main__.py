"""Where the process starts, as `skillgate` or as `python -m skillgate`."""

import gc

from skillgate.cli import main as command_line


def main() -> None:
    # Modules and parsed skills live until the end, so the default pace of collection only costs time.
    gc.set_threshold(1_000_000, 50, 1000)
    try:
        command_line.main()
    finally:
        # Spares the interpreter a last collection on its way out.
        gc.freeze()


if __name__ == "__main__":
    main()
