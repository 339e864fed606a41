"""What we know about mail providers, as data."""

from typing import Literal, NamedTuple

from imapspam.language import Phrase

Security = Literal["tls", "starttls", "none"]
OAuthProvider = Literal["microsoft", "google"]


class Provider(NamedTuple):
    name: str
    host: str
    domains: str  # separated by spaces
    credential_help: str
    port: int = 993
    security: Security = "tls"
    oauth: OAuthProvider | None = None  # set where passwords do not work at all
    signs_in_by_local_part: bool = False


class SignInService(NamedTuple):
    token_url: str
    sign_in_url: str
    scope: str
    registration_help: str


_NETEASE = Phrase(
    "In webmail, open 设置 > POP3/SMTP/IMAP, switch IMAP on, and use the 授权码 (authorization "
    "code) that it shows, not your login password. Set 收取选项 to 全部 so that older "
    "mail is visible."
)

PROVIDERS = {
    "gmail": Provider(
        "Gmail",
        "imap.gmail.com",
        "gmail.com googlemail.com",
        Phrase(
            "Switch on 2-step verification, then create an app password at "
            "https://myaccount.google.com/apppasswords"
        ),
    ),
    "outlook": Provider(
        "Outlook",
        "outlook.office365.com",
        "outlook.com hotmail.com live.com msn.com hotmail.co.uk live.cn",
        Phrase(
            "Microsoft accepts no passwords over IMAP, only OAuth2. IMAP is off at first: "
            "switch it on at outlook.com, in Settings > Mail > Forwarding and IMAP."
        ),
        oauth="microsoft",
    ),
    "icloud": Provider(
        "iCloud",
        "imap.mail.me.com",
        "icloud.com me.com mac.com",
        Phrase(
            "At https://account.apple.com open Sign-In and Security and create an "
            "app-specific password."
        ),
        signs_in_by_local_part=True,
    ),
    "yahoo": Provider(
        "Yahoo",
        "imap.mail.yahoo.com",
        "yahoo.com ymail.com rocketmail.com yahoo.co.uk yahoo.com.tw yahoo.com.hk",
        Phrase("In your account's Security page, create an app password."),
    ),
    "aol": Provider(
        "AOL",
        "imap.aol.com",
        "aol.com",
        Phrase("In your account's Security page, create an app password."),
    ),
    "fastmail": Provider(
        "Fastmail",
        "imap.fastmail.com",
        "fastmail.com fastmail.fm",
        Phrase("In Settings > Privacy & Security, create an app password with mail access."),
    ),
    "qq": Provider(
        "QQ Mail",
        "imap.qq.com",
        "qq.com vip.qq.com foxmail.com",
        Phrase(
            "In webmail, open 设置 > 账号, switch IMAP on, and use the 授权码 (authorization "
            "code) that it shows, not your QQ password. "
            "Set 收取选项 to 全部 so that older mail is visible."
        ),
    ),
    "exmail": Provider(
        "Tencent Exmail",
        "imap.exmail.qq.com",
        "exmail.qq.com",
        Phrase(
            "Use your mailbox password or, if secure login is on, a 客户端专用密码 "
            "(client password)."
        ),
    ),
    "163": Provider("NetEase 163", "imap.163.com", "163.com", _NETEASE),
    "126": Provider("NetEase 126", "imap.126.com", "126.com", _NETEASE),
    "yeah": Provider("NetEase yeah", "imap.yeah.net", "yeah.net", _NETEASE),
    "aliyun": Provider(
        "Aliyun", "imap.aliyun.com", "aliyun.com", Phrase("Use your mailbox password.")
    ),
    "aliyun-business": Provider(
        "Aliyun business",
        "imap.qiye.aliyun.com",
        "",
        Phrase(
            "Have your administrator allow third-party clients, then use the 三方客户端安全密码 "
            "(security password) if one is required."
        ),
    ),
    "proton": Provider(
        "Proton Bridge",
        "127.0.0.1",
        "proton.me protonmail.com protonmail.ch pm.me",
        Phrase(
            "Use the password that Bridge shows, not your Proton password. Export Bridge's TLS "
            "certificate from its settings and give it as the CA file."
        ),
        port=1143,
        security="starttls",
    ),
}

SIGN_IN_SERVICES: dict[OAuthProvider, SignInService] = {
    "microsoft": SignInService(
        "https://login.microsoftonline.com/common/oauth2/v2.0/token",
        "https://login.microsoftonline.com/common/oauth2/v2.0/devicecode",
        "https://outlook.office.com/IMAP.AccessAsUser.All offline_access",
        Phrase(
            "Register an application of your own, once:\n"
            "  1. At https://entra.microsoft.com open App registrations > New registration.\n"
            "  2. Give it any name, and allow accounts in any directory and personal accounts.\n"
            "  3. Under Authentication, add the platform 'Mobile and desktop' with the redirect "
            "http://localhost, and switch on 'Allow public client flows'.\n"
            "  4. Copy the 'Application (client) ID' from its Overview page.\n"
            "A personal account can register one only after it gets a directory, by signing up at "
            "https://azure.microsoft.com/free. An id from a work or school directory does too. "
            "If you can have neither, use --token-command with a program that signs in for you."
        ),
    ),
    "google": SignInService(
        "https://oauth2.googleapis.com/token",
        "https://accounts.google.com/o/oauth2/v2/auth",
        "https://mail.google.com/",
        Phrase(
            "Register an application of your own, once:\n"
            "  1. At https://console.cloud.google.com create a project and its consent screen.\n"
            "  2. Add your own address as a test user.\n"
            "  3. Create an OAuth client of type 'Desktop app', and copy its id and secret.\n"
            "Sign-ins last only 7 days until you publish the application, which takes a home page, "
            "a privacy policy and an authorised domain. An app password needs none of this: to "
            "use one, run `imapspam init` without --oauth."
        ),
    ),
}


def provider_for(address: str) -> Provider | None:
    domain = address.partition("@")[2].lower()
    return next((known for known in PROVIDERS.values() if domain in known.domains.split()), None)


def login_names(address: str, host: str) -> list[str]:
    """Returns the user names to try, in order. iCloud accounts differ in which one they take."""
    known = provider_for(address)
    if known and known.host == host and known.signs_in_by_local_part:
        return [address.partition("@")[0], address]
    return [address]
