"""Telling notices from mailings. Each example is a subject and a text, with a bar between them."""

import pytest

from imapspam.text.notices import is_notice

FOOTER = " We will never ask for your password. Do not reply. Manage your account | Unsubscribe"

ENGLISH_NOTICES = [
    "Quick check|Did you spend $310 at a garage in Leeds? We have frozen the card for now.",
    "Here you go|Your code is 5521.",
    "Your receipt|Big sale! Save up to 50% on gifts, shop now. One lamp, $40.00.",
    "It has left the depot|Your boots are on the way. Take 15% off your next order, shop now.",
    "Time to renew|Your policy ends on 4 May. Renew today and save 10%.",
    "Tomorrow at the dentist|We look forward to seeing you at 8:15.",
    "Platform change|The train to York now departs from platform 6.",
    "About your broadband|Engineers are fixing a fault, and your line may be unavailable tonight.",
    "We owe you $12|It will be credited within a week.",
    "Your tax form is here|Sign in to download it.",
]
ENGLISH_MAILINGS = [
    "Your order ships free|Use code SAVE20 on everything in the shop until Sunday.",
    "Rome is calling|Book now and get the third night free.",
    "This week in gardening|What to sow under glass, and why the leeks have bolted.",
    "A loan for the new year|Borrow what you need at a low rate. Apply online.",
    "The quiet return of the night train|Sleepers are back on the routes that lost them.",
    "Only hours left|Our winter sale ends tonight.",
    "Will you stand with us?|Sign the petition and donate what you can.",
]
OTHER_NOTICES = [
    "账户变动|您的储蓄卡今日支出500元。",
    "感谢惠顾|您的订单已发货。全场五折，限时抢购，领券包邮！",
    "取貨提醒|您的商品已到門市，請於七日內領取。",
    "Nos vemos el lunes|Te recordamos tu cita con la doctora.",
    "Tudo certo|O seu voo para Recife está confirmado.",
    "Bonne nouvelle|Nous vous avons remboursé 18 €.",
    "Ihre Stromrechnung|Sie finden sie ab heute im Kundenportal.",
    "Attenzione|Abbiamo bloccato la tua carta.",
    "Tot morgen|We verwachten je om 10:30 voor je afspraak.",
    "Gotowe do odbioru|Paczka czeka na Ciebie w automacie.",
    "Пора платить|Ваша подписка истекает завтра.",
    "Bilgilendirme|Hesabınızdan bugün 250 TL ödeme yapıldı.",
    "お荷物について|本日お届けにあがりましたが、ご不在でした。",
    "안내|고객님의 계좌에서 5만원이 출금되었습니다.",
    "تنبيه|تم إيقاف بطاقتك بعد عملية غير معتادة.",
    "धन्यवाद|आपका भुगतान हमें मिल गया है।",
    "Info akun|Kata sandi Anda telah diubah.",
    "Thông báo|Chuyến bay của quý khách đã bị hủy.",
]
OTHER_MAILINGS = [
    "年货节来了|精选好物低至三折，下单就送红包。",
    "春季新品上市|會員獨享八折，全館免運。",
    "Solo por hoy|Aprovecha el 2x1 en toda la tienda.",
    "Chegou a coleção de verão|Confira as novidades com 20% de desconto.",
    "Ventes privées|Profitez de nos offres sur toute la collection.",
    "Frühlingsangebote|Entdecken Sie unsere Neuheiten und sparen Sie bis zu 30 %.",
    "Solo per te|Uno sconto del 20% sul tuo prossimo ordine.",
    "De uitverkoop is begonnen|Ontdek onze aanbiedingen voor het hele gezin.",
    "Nowa kolekcja już jest|Odkryj ją i skorzystaj z rabatu.",
    "Новогодняя распродажа|Успейте купить подарки со скидкой для всей семьи.",
    "Hafta sonuna özel|Yeni sezon ürünlerinde kaçırılmayacak fırsatlar.",
    "春の新作が入荷しました|今だけ使えるクーポンをプレゼント。",
    "이번 주 인기 상품|최대 50% 할인 혜택을 만나 보세요.",
    "عروض نهاية الأسبوع|اكتشف التشكيلة الجديدة واحصل على هدية.",
    "आज का खास ऑफ़र|जूतों पर भारी छूट पाएं।",
    "Koleksi terbaru sudah hadir|Belanja sekarang dan dapatkan kupon.",
    "Ưu đãi cuối tuần|Mua ngay để nhận quà tặng của chúng tôi.",
]
IN_UNKNOWN_LANGUAGES = [
    "Passord endret|Hei! Passordet ditt er endret. Takk for at du bruker tjenesten.",
    "Heslo změněno|Pozdrav z banky! Vaše heslo bylo změněno.",
    "Ваша картка|Ми призупинили її на добу.",
    "Ο κωδικός σας|Ισχύει για δέκα λεπτά.",
    "החבילה בדרך|היא תגיע מחר.",
]


@pytest.mark.parametrize("example", ENGLISH_NOTICES + OTHER_NOTICES + IN_UNKNOWN_LANGUAGES)
def test_notices(example):
    assert is_notice(*example.split("|"))


@pytest.mark.parametrize("example", ENGLISH_MAILINGS + OTHER_MAILINGS)
def test_mailings(example):
    assert not is_notice(*example.split("|"))


@pytest.mark.parametrize("example", ENGLISH_NOTICES + ENGLISH_MAILINGS[:4])
def test_a_footer_changes_nothing(example):
    subject, text = example.split("|")
    assert is_notice(subject, text + FOOTER) == (example in ENGLISH_NOTICES)


def test_a_message_without_words_is_given_the_benefit_of_the_doubt():
    assert is_notice("", "")


def test_case_accents_and_width_do_not_count():
    offer = "Aprovecha las ofertas y los descuentos de la semana."
    assert not is_notice("Hola", offer)
    assert is_notice("CODIGO DE VERIFICACION", offer)
    assert is_notice("Ｆａｃｔｕｒａ", offer)


def test_small_print_does_not_make_an_offer_a_notice():
    assert not is_notice("Sale", "Save on all of our shoes. " * 40 + "Keep your receipt.")


def test_links_do_not_use_up_the_opening():
    link = "https://shop.example/" + "sale/" * 200
    assert is_notice("News for you", f"Shop the sale {link} Your parcel is at the door.")


def test_an_offer_is_understood_among_a_shops_menus():
    menu = " ".join(f"Brand{letter}{other}" for letter in "abcdefgh" for other in "abcdefgh")
    assert not is_notice("Save on all of our new shoes this week", menu)


def test_a_sum_hints_at_a_notice_and_a_date_does_not():
    assert is_notice("Thanks", "That was 16.07 for the two of you.")
    assert not is_notice("Thanks", "That was 16.07.2026 for the two of you.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Koodisi on 5521", True), ("Avaa https://a.example/x", True), ("Hei, mitä kuuluu?", False)],
)
def test_an_unknown_language_is_a_notice_only_with_something_to_act_on(text, expected):
    assert is_notice("Viesti", text, has_link_or_file=False) == expected
    assert is_notice("Viesti", text, has_link_or_file=True)
