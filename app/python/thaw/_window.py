"""Opens the desktop app on a run, or says why it cannot."""

import os
import shlex
import shutil
import subprocess
import tempfile
import threading

from thaw._messages import warn


def open_window(folder: str) -> None:
    """The window has a session of its own, so that neither's end or Ctrl+C reaches the other."""
    quoted = shlex.quote(folder)
    meanwhile = (f"Training goes on: `python -m thaw status {quoted}` shows it, and "
                 f"`python -m thaw send {quoted} COMMAND` steers it")
    if not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        warn("The window cannot be opened: there is no display, as neither DISPLAY nor "
             "WAYLAND_DISPLAY is set. Log in with `ssh -X`, or run `thaw FOLDER` on a computer "
             f"that mounts the run's folder, by sshfs for one. {meanwhile}")
        return
    if (program := shutil.which("thaw")) is None:
        warn("The window cannot be opened: there is no program `thaw` on the PATH, and the Python "
             "package does not hold it. Unpack Thaw's archive in any folder, which needs no root, "
             f"and put its bin folder on the PATH (docs/install.md). {meanwhile}")
        return

    def report_failure() -> None:
        with said:
            if status := process.wait():
                said.seek(0)
                lines = said.read(4096).decode(errors="replace").strip().splitlines()
                warn(f"The window ({program}) ended with status {status}"
                     + (f", and said: {' '.join(lines[:3]).rstrip('.')}" if lines else "")
                     + f". `thaw {quoted}` tries again, and docs/install.md has what it needs. "
                     + meanwhile)

    try:
        said = tempfile.TemporaryFile()
        process = subprocess.Popen([program, folder], start_new_session=True,
                                   stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=said)
    except OSError as error:
        warn(f"The window cannot be opened: {program} failed to start ({error.strerror}). "
             f"docs/install.md has an archive that runs from any folder. {meanwhile}")
    else:
        threading.Thread(target=report_failure, daemon=True).start()
