"""Made-up mail for the demo."""

from email.message import EmailMessage
from email.utils import formatdate
from itertools import combinations, count
from typing import NamedTuple

_serial = count(1)


class Sample(NamedTuple):
    sender: str
    subject: str
    body: str

    def as_bytes(self) -> bytes:
        domain = self.sender.partition("@")[2]
        message = EmailMessage()
        message["Received"] = f"from mail.{domain} by mx.example.com; {formatdate()}"
        message["Message-ID"] = f"<{next(_serial)}@{domain}>"
        message["Date"] = formatdate()
        message["From"] = self.sender
        message["To"] = "me@example.com"
        message["Subject"] = self.subject
        message.set_content(self.body)
        return message.as_bytes()


# A kind of mail: its sender, and pairs of a subject and a sentence that are mixed into messages.
Kind = tuple[str, list[tuple[str, str]]]

GOOD: list[Kind] = [
    (
        "team@office.example",
        [
            (
                "Notes from Tuesday",
                "I wrote up the notes from Tuesday, please check the open points.",
            ),
            (
                "Draft for review",
                "The second draft is in the shared folder and needs a careful read.",
            ),
            ("Moving our meeting", "Could we move the planning meeting to Thursday afternoon?"),
            ("Test results", "The overnight tests passed except for the slow import job."),
            ("Budget question", "Finance asked whether the travel budget covers the workshop."),
            ("Lunch next week", "Let us have lunch next week and talk the schedule through."),
        ],
    ),
    (
        "project@company.example",
        [
            ("项目周报", "本周的项目进展已经整理好了，请大家抽空看一下。"),
            ("会议时间调整", "周三的讨论会改到下午三点，地点还是二楼会议室。"),
            ("方案修改意见", "方案的第二部分还需要补充数据，我明天改完再发给你。"),
            ("测试情况", "昨天发现的两个问题已经修复，今天继续测试。"),
            ("出差安排", "下周去杭州出差，车票和酒店我已经订好了。"),
            ("新同事入职", "新同事周一报到，麻烦帮忙准备电脑和账号。"),
        ],
    ),
    (
        "family@home.example",
        [
            ("周末回家吃饭", "这个周末回家吃饭吧，家里包了饺子。"),
            ("Holiday photos", "The photos from the lake came out well, I will print a few."),
            ("天气转凉", "最近天气转凉，出门记得多穿一件衣服。"),
            ("The garden", "The tomatoes are finally ripe and the fence is mended."),
            ("孩子的家长会", "孩子的家长会在周五晚上，你有时间去吗？"),
            ("Train times", "Our train gets in at six, no need to meet us at the station."),
        ],
    ),
]

SPAM: list[Kind] = [
    (
        "sales@fapiao.example",
        [
            ("优惠代开发票", "本公司长期优惠代开各类发票，点数低，欢迎来电咨询！"),
            ("增值税发票，验证后付款", "增值税发票、广告发票、运输发票，可验证后付款！"),
            ("诚信合作，发票代理", "贵公司财务负责人您好！我司有多余发票可对外代开。"),
            ("税点最低", "全国税点最低，绝对保真，加急当天送达，联系热线全天开通！"),
            ("财务经理请看", "如有打扰敬请原谅，请保留此信以备后用，期待与您合作！"),
        ],
    ),
    (
        "promo@deals.example",
        [
            ("Luxury watches 90% OFF", "Replica luxury watches at 90% OFF, today only!"),
            ("You have WON", "CONGRATULATIONS! Claim your $5,000 cash prize now!"),
            ("Cheap pills, no prescription", "Cheap pills with FREE shipping and no prescription!"),
            ("Last chance to order", "Click http://deals.example/buy before this offer expires!"),
            (
                "Exclusive discount inside",
                "Exclusive discount for lucky customers, 100% guaranteed!",
            ),
        ],
    ),
]

NEW_MAIL = [
    Sample(
        "vip@fapiao.example",
        "代开发票，点数优惠",
        "财务负责人您好！本公司代开增值税发票，绝对保真，验证后付款，欢迎来电合作！",
    ),
    Sample(
        "win@deals.example",
        "Claim your luxury prize",
        "CONGRATULATIONS! Claim FREE luxury watches, 100% guaranteed! Click "
        "http://deals.example/buy today only!",
    ),
    Sample(
        "project@company.example", "下周的测试安排", "下周继续测试，有问题我们在周三的讨论会上说。"
    ),
    Sample(
        "team@office.example",
        "Workshop agenda",
        "Here is the agenda for the workshop, please check it before Thursday.",
    ),
]

_PITCH = (
    "Our mentor shares one crypto trading signal every morning. Members of the private group "
    "doubled their coins this month. Reply to reserve a seat in the {} class."
)
UNFAMILIAR_SPAM = Sample(
    "mentor@signals.example", "A seat in our trading group", _PITCH.format("spring")
)
MORE_OF_THAT_KIND = Sample(
    "coach@signals.example", "Your seat in the trading group", _PITCH.format("evening")
)

WANTED_OFFER = Sample(
    "club@deals.example",
    "Exclusive discount for members",
    "Exclusive discount for our customers, with FREE shipping! Click "
    "http://deals.example/buy before this offer expires!",
)


def mixed(kinds: list[Kind]) -> list[Sample]:
    return [
        Sample(sender, subject, f"{first}\n{second}")
        for sender, lines in kinds
        for (subject, first), (_, second) in combinations(lines, 2)
    ]
