"""A private Dovecot 2.3 on loopback, as root or not."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import trustme

PASSWORD = "correct-horse-41"
PROGRAM = shutil.which("dovecot", path=f"{os.environ.get('PATH', '')}{os.pathsep}/usr/sbin")
IN_MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None

CONFIG = """
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{root}/server.pem
ssl_key = <{root}/server.pem
disable_plaintext_auth = no
auth_mechanisms = plain xoauth2
auth_failure_delay = 0
default_login_user = {login_user}
default_internal_user = {internal_user}
default_internal_group = {internal_group}
first_valid_uid = 1
mail_location = {storage}:~/mail
mail_fsync = never
mail_plugins = virtual zlib
mail_max_userip_connections = 100
mailbox_idle_check_interval = 1 secs
passdb {{
  driver = passwd-file
  args = scheme=PLAIN {root}/passwords/%u
  result_failure = continue
}}
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home={root}/home/%u allow_all_users=yes
}}
namespace inbox {{
  inbox = yes
  separator = /
}}
namespace everything {{
  prefix = Virtual/
  separator = /
  hidden = yes
  list = no
  location = virtual:{root}/virtual:INDEX=~/virtual
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service stats {{
  chroot =
  unix_listener stats-writer {{
    mode = 0666
  }}
}}
"""
# What Gmail's All Mail shows: everything outside Spam and Trash.
ALL_MAIL = "*\n-[Gmail]/Spam\n-[Gmail]/Trash\n  all\n"


def unavailable():
    """Why Dovecot cannot be used, or an empty string."""
    if not PROGRAM:
        return "Dovecot is not installed"
    version = subprocess.run([PROGRAM, "--version"], capture_output=True, text=True).stdout
    return "" if version.startswith("2.3") else f"Dovecot 2.3 is needed, not {version.strip()}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for_greeting(process, port):
    """Returns whether a server that is starting came to answer."""
    deadline = time.monotonic() + 20
    while process.poll() is None and time.monotonic() < deadline:
        try:
            with socket.create_connection(("127.0.0.1", port), 5) as connection:
                if connection.recv(4) == b"* OK":
                    return True
        except OSError:
            time.sleep(0.02)
    return False


class Dovecot:
    """Any user name signs in with PASSWORD, and with what `set_password` gives it."""

    def __init__(self, storage="maildir", in_memory=True):
        import grp
        import pwd

        # Not under pytest's own folder, which the mail user may not enter.
        self.root = Path(tempfile.mkdtemp(prefix="dovecot-", dir=IN_MEMORY if in_memory else None))
        self.root.chmod(0o755)
        is_root = os.getuid() == 0
        self.owner = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.getuid())
        for folder in ("home", "passwords", "virtual/All"):
            (self.root / folder).mkdir(parents=True)
        os.chown(self.root / "home", self.owner.pw_uid, self.owner.pw_gid)
        (self.root / "virtual/All/dovecot-virtual").write_text(ALL_MAIL)
        authority = trustme.CA()
        self.ca_file = self.root / "ca.pem"
        authority.cert_pem.write_to_path(self.ca_file)
        certificate = authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(self.root / "server.pem")
        self.port, self.tls_port = free_port(), free_port()
        (self.root / "config").write_text(
            CONFIG.format(
                root=self.root,
                port=self.port,
                tls_port=self.tls_port,
                storage=storage,
                password=PASSWORD,
                uid=self.owner.pw_uid,
                gid=self.owner.pw_gid,
                login_user="dovenull" if is_root else getpass.getuser(),
                internal_user="dovecot" if is_root else getpass.getuser(),
                internal_group="dovecot" if is_root else grp.getgrgid(os.getgid()).gr_name,
            )
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.root, ignore_errors=True)

    def start(self):
        self.process = subprocess.Popen([PROGRAM, "-F", "-c", self.root / "config"])
        if not wait_for_greeting(self.process, self.port):
            raise RuntimeError(f"Dovecot did not start; see {self.root}/log")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def new_user(self, like=None):
        """With `like`, the new user starts with a copy of that one's mail and UIDs."""
        name = f"{uuid.uuid4().hex[:10]}@example.com"
        self.set_password(name, PASSWORD)
        if like:
            subprocess.run(["cp", "-a", self.home(like), self.home(name)], check=True)
        return name

    def renew_inbox(self, user):
        """Makes an empty inbox forget its UIDs. The user must be signed out."""
        # A session that outlives the index takes the new one for corrupt, and deletes it.
        deadline = time.monotonic() + 30
        while self.sessions(user):
            assert time.monotonic() < deadline, "the user is still signed in"
            time.sleep(0.05)
        mail = self.home(user) / "mail"
        for file in (*mail.glob("dovecot.*index*"), mail / "dovecot-uidlist"):
            file.unlink(missing_ok=True)

    def sessions(self, user):
        who = ["doveadm", "-c", self.root / "config", "-f", "flow", "who", "-1", user]
        return len(subprocess.run(who, capture_output=True, check=True).stdout.splitlines())

    def home(self, user):
        return self.root / "home" / user

    def set_password(self, user, password):
        """Also the token that XOAUTH2 accepts. Dovecot rereads the file at most once a second."""
        (self.root / "passwords" / user).write_text(f"{user}:{password}\n", encoding="utf-8")
