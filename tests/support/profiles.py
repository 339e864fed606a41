"""Providers as far as their published logs describe them. None was contacted."""

from dataclasses import dataclass, field

HIDDEN = "Unlabelled"  # where Gmail keeps mail that shows only in All Mail


@dataclass(frozen=True)
class Profile:
    capabilities: str = ""  # empty for Dovecot's own
    junk: str = "Junk"
    trash: str = "Trash"
    sent: str = "Sent"
    archive: str = "Archive"
    role_flags: str = ""  # the command that shows them: LIST or XLIST
    all_mail: bool = False
    needs_id: bool = False
    no_uidnext: bool = False
    useless_search: bool = False
    keywords: bool = True  # whether it stores keywords of a client's own making
    chatty: bool = False  # sends FETCH rows that nobody asked for
    longest_line: int = 8000
    window: int = 0  # only this many of a folder's newest messages are visible
    extra_folders: tuple = field(default=())


PROFILES = {
    "dovecot": Profile(),
    "gmail": Profile(
        "IMAP4rev1 UNSELECT IDLE NAMESPACE ID XLIST CHILDREN X-GM-EXT-1 UIDPLUS ENABLE MOVE "
        "LIST-EXTENDED LIST-STATUS",
        *("[Gmail]/Spam", "[Gmail]/Trash", "[Gmail]/Sent Mail", HIDDEN),
        role_flags="LIST",
        all_mail=True,
    ),
    "outlook": Profile(
        "IMAP4 IMAP4rev1 AUTH=PLAIN AUTH=XOAUTH2 UIDPLUS MOVE ID UNSELECT IDLE NAMESPACE LITERAL+",
        *("Junk Email", "Deleted Items", "Sent Items"),
        chatty=True,
        keywords=False,
    ),
    "icloud": Profile(
        "IMAP4rev1 UIDPLUS IDLE CONDSTORE ID UNSELECT NAMESPACE",
        *("Junk", "Deleted Messages", "Sent Messages"),
    ),
    "yahoo": Profile(
        "IMAP4rev1 ID MOVE NAMESPACE UIDPLUS LITERAL+ UNSELECT IDLE SPECIAL-USE MESSAGELIMIT=1000 "
        "LIST-EXTENDED LIST-STATUS",
        "Bulk",
        role_flags="LIST",
        longest_line=1000,
        window=10_000,
        keywords=False,
    ),
    "qq": Profile(
        "IMAP4 IMAP4rev1 XLIST MOVE IDLE NAMESPACE CHILDREN ID UIDPLUS",
        # A name that only XLIST can identify.
        *("Unwanted", "Deleted Messages", "Sent Messages", "其他文件夹/工作"),
        role_flags="XLIST",
        useless_search=True,
    ),
    "netease": Profile(
        "IMAP4rev1 XLIST SPECIAL-USE ID LITERAL+ UIDPLUS",
        *("垃圾邮件", "已删除", "已发送", "工作"),
        role_flags="LIST",
        needs_id=True,
        no_uidnext=True,
        keywords=False,
        extra_folders=("广告邮件", "订阅邮件", "病毒文件夹", "草稿箱"),
    ),
    "bare": Profile("IMAP4rev1 ID", keywords=False),
}
