"""A private Cyrus 3 on loopback, from the folder that .ci/unpack-cyrus fills."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

from imapclient import IMAPClient

from tests.support.dovecot import IN_MEMORY, PASSWORD, free_port, wait_for_greeting

UNPACKED = os.environ.get("IMAPSPAM_CYRUS", "")
PROGRAMS = Path(UNPACKED, "usr/lib/cyrus/bin")
ADMINISTRATOR, REALM = "admin", "test"

SETTINGS = """
configdirectory: {root}/state
defaultpartition: default
partition-default: {root}/mail
servername: {realm}
admins: {administrator}
allowplaintext: yes
altnamespace: yes
unixhierarchysep: yes
virtdomains: off
delete_mode: immediate
sasl_pwcheck_method: auxprop
sasl_auxprop_plugin: sasldb
sasl_sasldb_path: {root}/passwords
sasl_mech_list: PLAIN
"""
SERVICES = """
START {{
  recover cmd="{programs}/ctl_cyrusdb -C {root}/imapd.conf -r"
}}
SERVICES {{
  imap cmd="{programs}/imapd -C {root}/imapd.conf" listen="127.0.0.1:{port}" proto="tcp4"
}}
"""


def unavailable():
    """Why Cyrus cannot be used, or an empty string."""
    if UNPACKED and (PROGRAMS / "master").exists():
        return ""
    return "IMAPSPAM_CYRUS does not name a folder that .ci/unpack-cyrus has filled"


class Cyrus:
    """Users that `new_user` makes sign in with PASSWORD."""

    def __init__(self):
        import pwd

        self.root = Path(tempfile.mkdtemp(prefix="cyrus-", dir=IN_MEMORY))
        self.port = free_port()
        owner = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        for folder in ("mail", "state", "state/db", "state/lock", "state/proc", "state/socket"):
            (self.root / folder).mkdir()
        for folder in (self.root, *self.root.rglob("*")):
            os.chown(folder, owner.pw_uid, owner.pw_gid)
        (self.root / "imapd.conf").write_text(
            SETTINGS.format(root=self.root, realm=REALM, administrator=ADMINISTRATOR)
        )
        (self.root / "cyrus.conf").write_text(
            SERVICES.format(root=self.root, programs=PROGRAMS, port=self.port)
        )
        libraries = [*Path(UNPACKED).glob("lib/*-gnu*"), *Path(UNPACKED).glob("usr/lib/*-gnu*")]
        self._as_owner = {
            "env": {
                "CYRUS_USER": owner.pw_name,
                "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
                "SASL_PATH": str(libraries[-1] / "sasl2"),
            },
            **({"user": owner.pw_uid, "group": owner.pw_gid} if os.getuid() == 0 else {}),
        }
        self.set_password(ADMINISTRATOR, PASSWORD)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.root, ignore_errors=True)

    def start(self):
        files = {"-C": "imapd.conf", "-M": "cyrus.conf", "-p": "master.pid"}
        options = [word for option, name in files.items() for word in (option, self.root / name)]
        self.process = subprocess.Popen(
            [PROGRAMS / "master", *options],
            cwd=self.root,
            start_new_session=True,  # on stopping, it signals its whole process group
            **self._as_owner,
        )
        if not wait_for_greeting(self.process, self.port):
            raise RuntimeError("Cyrus did not start; it gives its reasons only to syslog")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def new_user(self, like=None):
        assert not like, "only Dovecot's users can be copied"
        name = uuid.uuid4().hex[:10]
        self.set_password(name, PASSWORD)
        with IMAPClient("127.0.0.1", self.port, ssl=False) as administrator:
            administrator.login(ADMINISTRATOR, PASSWORD)
            administrator.create_folder(f"user/{name}")
        return name

    def set_password(self, user, password):
        program = Path(UNPACKED, "usr/sbin/saslpasswd2")
        command = [program, "-p", "-c", "-f", self.root / "passwords", "-u", REALM, user]
        subprocess.run(command, input=password.encode(), check=True, **self._as_owner)

    def renew_inbox(self, user):
        """Makes an empty inbox forget its UIDs. The user must be signed out."""
        inbox = Path(self._run("mbpath", f"user/{user}").strip())
        expunged = inbox.glob("[0-9]*.")  # their files linger, and would come back
        for file in (inbox / "cyrus.index", inbox / "cyrus.cache", *expunged):
            file.unlink(missing_ok=True)
        self._run("reconstruct", f"user/{user}")

    def _run(self, program, *arguments):
        command = [PROGRAMS / program, "-C", self.root / "imapd.conf", *arguments]
        return subprocess.check_output(command, text=True, **self._as_owner)
