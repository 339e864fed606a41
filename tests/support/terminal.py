"""A user at a terminal."""

import os
import pty
import select
import subprocess

PATIENCE_SECONDS = 40


def converse(command, dialogue, status=0):
    """Answers each prompt in turn, and returns all that was shown."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    )
    os.close(theirs)
    shown = b""

    def read():
        assert select.select([ours], [], [], PATIENCE_SECONDS)[0], shown.decode()
        try:
            return os.read(ours, 4096)
        except OSError:  # how Linux says that the other end has closed
            return b""

    try:
        for prompt, answer in dialogue:
            start = len(shown)
            while prompt.encode() not in shown[start:] or not shown.endswith(b": "):
                shown += (more := read())
                assert more, shown.decode()
            os.write(ours, f"{answer}\n".encode())
        while more := read():
            shown += more
        assert process.wait() == status, shown.decode()
    finally:
        process.kill()
        process.wait()
        os.close(ours)
    return shown.decode()
