"""Made-up mail of today's kinds: signed, in HTML, and with spam that copies real notices.

The same arguments always give the same message. Keyword arguments that a function does not name
set headers, as in `tests.support.mail.make`.
"""

import random
from typing import NamedTuple

from tests.support.mail import Mail, make

NOTICES = ("code", "reset", "parcel", "receipt")
BULK = ("offer", "newsletter")

# For each kind: the address's local part, subjects, and sentences of which a message has most.
WORDING = {
    "code": (
        "login",
        "Your {name} sign-in code|{digits} is your verification code|Confirm it is you",
        "Use the code {digits} to sign in to your {name} account.|It expires in ten minutes.|"
        "Never share this code with anyone.|We noticed a sign-in from a new device.|"
        "If this was not you, secure your account now.|Verify your identity to continue.",
    ),
    "reset": (
        "accounts",
        "Reset your {name} password|Password change requested|Action required on your account",
        "We received a request to reset your password.|Click the button to choose a new one.|"
        "The link is valid for 24 hours.|If you did not ask for this, contact support at once.|"
        "Your account stays locked until you confirm.|The {name} security team.",
    ),
    "parcel": (
        "tracking",
        "Your parcel {digits} is on its way|We missed you|Delivery update from {name}",
        "Your parcel {digits} has left our depot.|Track your delivery or choose another day.|"
        "We could not deliver your package.|Please confirm your address.|"
        "A signature is required.|Thank you for shipping with {name}.",
    ),
    "receipt": (
        "orders",
        "Your {name} receipt {digits}|Order {digits} confirmed|Payment received",
        "Thank you for your order of {topic}.|Your card was charged ${price}.|"
        "The invoice number is {digits}.|View or cancel your order online.|"
        "Returns are free for thirty days.|Keep this receipt for your records.",
    ),
    "offer": (
        "offers",
        "{price}% off {topic} this week|Last chance: {topic}|New in at {name}",
        "Save {price}% on {topic} until Sunday.|Free shipping on every order.|"
        "Our biggest sale of the season is here!|Shop {topic} before they are gone.|"
        "Members get early access.|Use the code SAVE{price} at checkout.",
    ),
    "newsletter": (
        "news",
        "This week in {topic}|{name} digest {digits}|What we learned about {topic}",
        "This week we look at {topic}.|Readers wrote in about {topic}.|"
        "Our editors picked five stories for you.|Join us for a talk on {topic} next month.|"
        "Read the whole article on our site.|Forward this to a friend who likes {topic}.",
    ),
    "personal": (
        "",
        "About {topic}|Saturday?|Quick question|Photos from last week",
        "Are you free on Saturday to talk about {topic}?|I finally read your notes on {topic}.|"
        "The children send their love.|Sorry for the slow answer, work has been busy.|"
        "Shall I bring {topic} along?|Let me know what suits you.",
    ),
    "scam": (
        "",
        "Urgent business proposal|Your compensation fund|Greetings dear friend",
        "I write about an unclaimed fund of ${price},000,000.|You were chosen as beneficiary.|"
        "Send your full name and telephone number.|This transaction is 100% risk free.|"
        "My late client traded in {topic}.|Keep this strictly confidential.",
    ),
    "pitch": (
        "hello",
        "Doctors hate this {topic} trick|You have won {topic}!|Claim your ${price} reward",
        "Congratulations, you have been selected!|Answer a short survey to claim free {topic}.|"
        "This one trick melts fat overnight.|Only {price} left, act now!|"
        "Free shipping on every order.|Thousands have already changed their lives.",
    ),
}
TOPICS = (
    "boots tents teapots novels lamps bicycles seeds guitars coffee maps blankets cameras chess "
    "pottery astronomy baking railways birds history sailing fonts knitting cheese puzzles "
    "orchards climbing theatre jazz mosaics kayaks rugs spices telescopes candles printers"
)
SYLLABLES = "bel cor dan fen gal hol jun kes lum mar nor pel quin ros sel tav ul ver wil zan"
GIVEN_NAMES = "Alice Bruno Chloe Daniel Elena Farid Greta Hiro Irene Jonas Karin Luis"
SERVICES = ("postwave", "mailforge", "sendloop", "relaybird")  # which send for firms and spammers
PUBLIC_DOMAIN = "gmail.com"


class Sender(NamedTuple):
    name: str
    domain: str
    link_host: str  # empty for mail without links
    local_part: str = ""  # by default it goes with the kind of mail
    signer: str = ""  # by default the domain itself
    forged: bool = False


def firm(number):
    """Returns an established firm, since example.org is among the best-known domains."""
    brand = _word(random.Random(f"firm {number}"), 3)
    return Sender(brand.title(), f"{brand}.example.org", f"www.{brand}.example")


def small_firm(number):
    sender = firm(number)
    return sender._replace(domain=sender.domain.removesuffix(".org"))


def person(number):
    chance = random.Random(f"person {number}")
    given, family = chance.choice(GIVEN_NAMES.split()), _word(chance, 2)
    return Sender(f"{given} {family.title()}", PUBLIC_DOMAIN, "", f"{given.lower()}.{family}")


def throwaway(number, name):
    """Returns a spammer who signs for a new domain, and may link to another."""
    chance = random.Random(f"throwaway {number}")
    domain, other = (f"{_word(chance, 2)}{chance.randrange(99)}.example" for _ in range(2))
    return Sender(name, domain, chance.choice([domain, other]))


def notice(kind, number, sender=None, **headers):
    """Returns real mail of a kind in NOTICES or BULK, by default from a firm of its own."""
    return message(kind, number, sender or firm(f"{kind} {number}"), **headers)


def imitation(kind, number, of=None, **headers):
    """Returns phishing in the very words of `notice`, sent through the same services."""
    name = (of or firm(f"imitated {number}")).name
    return message(kind, number, throwaway(f"{kind} {number}", name), "imitation", **headers)


def forgery(kind, number, of, **headers):
    """Returns mail that claims the address of a real sender and fails the provider's checks."""
    sender = of._replace(forged=True, link_host=throwaway(number, "").domain)
    return message(kind, number, sender, "forgery", **headers)


def letter(number, sender=None, **headers):
    return message("personal", number, sender or person(number), **headers)


def scam(number, **headers):
    sender = person(f"scam {number}")._replace(local_part=f"office{number}")
    return message("scam", number, sender, **headers)


def pitch(number, sender=None, **headers):
    sender = sender or throwaway(f"pitch {number}", "Rewards Center")
    return message("pitch", number, sender, **headers)


def invitation(number, title):
    page = "You have been invited. Going? Yes No Maybe. Change your notifications in the calendar."
    event = f"BEGIN:VCALENDAR\r\nBEGIN:VEVENT\r\nSUMMARY:{title}\r\nEND:VEVENT\r\nEND:VCALENDAR"
    parts = f"text/html\r\n\r\n<p>{page}</p>", f"text/calendar\r\n\r\n{event}"
    return _multipart(number, f"Invitation: {title}", parts)


def scan(number, title):
    return _multipart(number, title, [f'application/pdf; name="{number}.pdf"\r\n\r\n%PDF-1.4'])


def _multipart(number, subject, parts):
    body = "".join(f"--b\r\nContent-Type: {part}\r\n" for part in parts) + "--b--"
    kind, sender = "multipart/mixed; boundary=b", f"writer{number}@novel.example"
    return make("novel", number, body, From=sender, Subject=subject, Content_Type=kind)


def good_mail(count, start=0):
    """Returns a mix in which about three in five are established and half are strangers."""
    return [_any_good(number) for number in range(start, start + count)]


def spam_mail(count, start=0):
    """Returns a mix of imitations, pitches and scams, of which a few pose as small firms."""
    return [_any_spam(number) for number in range(start, start + count)]


def message(kind, number, sender, role="mail", **headers):
    key = f"{role}-{kind}-{number}"
    chance = random.Random(f"{key} {sender.domain}")
    habits = random.Random(sender.domain)  # a sender keeps its service and its template
    local_part, subjects, sentences = WORDING[kind]
    values = {"name": sender.name, "digits": chance.randrange(10**5, 10**6)}
    subject, *lines = (
        text.format(**values, topic=chance.choice(TOPICS.split()), price=chance.randrange(10, 90))
        for text in (chance.choice(subjects.split("|")), *chance.sample(sentences.split("|"), 4))
    )
    service = (
        PUBLIC_DOMAIN if sender.domain == PUBLIC_DOMAIN else habits.choice(SERVICES) + ".example"
    )
    is_bulk = kind in BULK or (kind == "pitch" and chance.random() < 0.6)
    fields = {
        "Received": f"from out{habits.randrange(9)}.{service} by mx.example.com id {number}; "
        "1 Jan 2026 10:00 +0000",
        "Authentication-Results": _results(sender),
        "Message-ID": f"<{chance.getrandbits(64):016x}@{service}>",
        "Date": "Thu, 1 Jan 2026 10:00:00 +0000",
        "From": f"{sender.name} <{sender.local_part or local_part}@{sender.domain}>",
        "To": "me@example.com",
        "Subject": subject,
        "List-Unsubscribe": f"<https://{sender.link_host}/leave>" if is_bulk else None,
        "MIME-Version": "1.0",
        "Content-Type": f"text/{'html' if sender.link_host else 'plain'}; charset=utf-8",
        "X-Key": key,
        **{name.replace("_", "-"): value for name, value in headers.items()},
    }
    head = "".join(f"{name}: {value}\r\n" for name, value in fields.items() if value is not None)
    body = _page(sender, lines, is_bulk, habits) if sender.link_host else "\r\n".join(lines)
    return Mail(fields["X-Key"], f"{head}\r\n{body}\r\n".encode())


def _results(sender):
    domain = sender.domain
    if sender.forged:
        return f"mx.example.com; spf=fail smtp.mailfrom={domain}; dmarc=fail header.from={domain}"
    signer = sender.signer or domain
    dmarc = "pass" if signer == domain else "none"
    return (
        f"mx.example.com; dkim=pass header.d={signer}; spf=pass smtp.mailfrom={signer}; "
        f"dmarc={dmarc} header.from={domain}"
    )


def _page(sender, lines, is_bulk, habits):
    tag, button = habits.choice(["p", "div", "li"]), habits.choice(["Continue", "Open", "View"])
    footer = f"{sender.name}, {habits.randrange(200)} {_word(habits, 2).title()} Street."
    if is_bulk:
        footer += " You get this because you signed up. Unsubscribe or manage your preferences."
    return "\r\n".join(
        [
            f"<html><body><table><tr><td><h1>{sender.name}</h1>",
            *(f"<{tag}>{line}</{tag}>" for line in lines),
            f'<a href="https://{sender.link_host}/go">{button}</a>',
            f"<small>{footer}</small></td></tr></table></body></html>",
        ]
    )


def _any_good(number):
    chance = random.Random(f"good {number}")
    who = chance.randrange(12) if chance.random() < 0.5 else f"stranger {number}"
    if chance.random() < 0.1:
        return letter(number, person(who))
    sender, habits = firm(who), random.Random(f"habits {who}")
    service = f"{habits.choice(SERVICES)}.example"
    if habits.random() < 0.2:
        sender = sender._replace(link_host=f"click.{service}")
    kind = chance.choice(BULK if chance.random() < 0.75 else NOTICES)
    if habits.random() < 0.2 and kind in BULK:
        sender = small_firm(who)._replace(name=person(who).name)
    if habits.random() < 0.08:
        sender = sender._replace(signer=service)
    return notice(kind, number, sender)


def _any_spam(number):
    chance = random.Random(f"spam {number}")
    draw = chance.random()
    if draw < 0.03:
        return pitch(number, small_firm(f"spammer {number}"))
    if draw < 0.13:
        return forgery(chance.choice(NOTICES), number, firm(f"forged {number}"))
    if draw < 0.45:
        return imitation(chance.choice(NOTICES), number)
    return scam(number) if draw < 0.6 else pitch(number)


def _word(chance, syllables):
    return "".join(chance.choices(SYLLABLES.split(), k=syllables))
