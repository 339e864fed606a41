"""isbg with a private spamd, which makes no network tests and listens on loopback only."""

import os
import shutil
import subprocess
from contextlib import contextmanager

from benchmarks.common import timed
from tests.support.box import eventually
from tests.support.dovecot import PASSWORD, free_port


@contextmanager
def isbg(folder):
    """Yields a function that times one run over a user's inbox."""
    port = str(free_port())
    tools = f"{os.environ['PATH']}{os.pathsep}/usr/sbin"
    spamd = subprocess.Popen(
        [
            *(shutil.which("spamd", path=tools), "--local", "--nouser-config", "--syslog=null"),
            *(f"--listen=127.0.0.1:{port}", *["--username=nobody"] * (os.getuid() == 0)),
        ],
        stderr=subprocess.DEVNULL,
    )
    # isbg has no option for spamd's port.
    client = folder / "spamc"
    client.write_text(f'#!/bin/sh\nexec {shutil.which("spamc")} -d 127.0.0.1 -p {port} "$@"\n')
    client.chmod(0o755)
    environment = {
        "PATH": f"{folder}{os.pathsep}{os.defpath}",
        "HOME": str(folder),
        "LANG": "C.UTF-8",
    }

    def run(imap_port, username, *options):
        server = ["--imaphost=127.0.0.1", f"--imapport={imap_port}", "--nossl"]
        login = [f"--imapuser={username}", f"--imappasswd={PASSWORD}"]
        work = [
            "--spamc",
            "--spaminbox=Junk",
            "--delete",
            "--expunge",
            "--partialrun=0",
        ]
        return timed([shutil.which("isbg"), *server, *login, *work, *options], env=environment)

    try:
        eventually(lambda: subprocess.run([client, "-K"], capture_output=True).returncode == 0, 60)
        yield run
    finally:
        spamd.terminate()
        spamd.wait()
