"""The `tenon` command, with the backends of this Python environment."""

import os
import signal
import sys
from pathlib import Path

from ._library import library_file
from ._packages import config_folders


def main() -> None:
    program = library_file().parents[1] / "bin" / "tenon"
    if not program.exists() or program.samefile(Path(sys.argv[0])):
        sys.exit(f"tenon: there is no command beside the library, at {program}")
    folders = [config_folders(), os.environ.get("TENON_CONFIG_FOLDERS", "")]
    # Python ignores this signal, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(program, ["tenon", *sys.argv[1:]], {**os.environ, "TENON_CONFIG_FOLDERS": ":".join(folders)})


if __name__ == "__main__":
    main()
