"""What `init` and `doctor` say about the folders that they found, and those they did not."""

from collections.abc import Collection

from imapspam.imap.folders import Role
from imapspam.language import Phrase

ROLE_NAMES = {
    Role.INBOX: Phrase("inbox"),
    Role.JUNK: Phrase("junk"),
    Role.TRASH: Phrase("trash"),
    Role.SENT: Phrase("sent"),
    Role.DRAFTS: Phrase("drafts"),
    Role.ARCHIVE: Phrase("archive"),
    Role.ALL: Phrase("all"),
}
_IF_MISSING = {
    Role.JUNK: Phrase("no Junk folder was found; the next pass creates one, or set junk_folder"),
    Role.TRASH: Phrase(
        "no Trash folder was found, so deleting spam is harder to tell from rescuing it; "
        "set trash_folder"
    ),
    Role.SENT: Phrase(
        "no Sent folder was found, so people that you write to are not protected; set sent_folder"
    ),
}


def missing_folders(found: Collection[Role]) -> list[Phrase]:
    return [warning for role, warning in _IF_MISSING.items() if role not in found]
