"""Invented honest mail, each piece with as many of the traits of spam as its kind really has."""

from filterd.testing import build_message

TRACKER = "https://u1234567.ct.sendgrid.net/ls/click?upn=u001.Zk3-2FqT8xWv"
PREVIEW = (
    '<div style="display:none;max-height:0;overflow:hidden">Look inside'
    + "&#847;&zwnj;&nbsp;" * 900
    + "</div>"
)
FOOTER = (
    "<p>You receive this message because you signed up on our site. Offers end at midnight and cannot be "
    "combined. Prices and stock may change. 1 Market Street, Springfield. All rights reserved.</p>"
    f'<a href="{TRACKER}u">Unsubscribe</a> <a href="https://www.facebook.com/example">Facebook</a>'
    f'<a href="{TRACKER}v">View in browser</a> <img src="{TRACKER}o" width="1" height="1">'
)
SIGNED = {
    "DKIM-Signature": "v=1; d=esp.example; s=a; b=AA==",
    "Return-Path": "<b-1-jo=example.org@esp.example>",
}
BULK = {**SIGNED, "List-Unsubscribe": "<https://esp.example/u/1>"}
UNSIGNED_BULK = {name: value for name, value in BULK.items() if name != "DKIM-Signature"}


def link(text, target=TRACKER):
    return f'<a href="{target}">{text}</a>'


def picture(source="https://d1a2b3c4.cloudfront.net/hero.jpg"):
    return link(f'<img src="{source}">')


def pictures(count):
    return "".join(picture(f"https://d1a2b3c4.cloudfront.net/{number}.jpg") for number in range(count))


def mail(sender, subject, content, headers=BULK, footer=FOOTER, **more):
    page = f"<html><body>{PREVIEW}<center><table><tr><td>{content}{footer}</table></center></body></html>"
    return build_message(subject, "", html=page, sender=sender, headers=headers, **more)


HONEST = {
    "sale in pictures": mail(
        "🌸 Petal & Co <hello@petal.shop>",
        "𝗟𝗔𝗦𝗧 𝗖𝗛𝗔𝗡𝗖𝗘 🚨 70% OFF ends tonight!!",
        pictures(4) + picture("https://petal.s3.amazonaws.com/banner"),
    ),
    "sweepstakes": mail(
        "Trail Club Rewards <rewards@e.trailclub.example>",
        "Congratulations, you've been selected! 🎁",
        picture() + "You have won a free gift. " + link("Claim your reward") + " before your points expire.",
        {**UNSIGNED_BULK, "Reply-To": "care@trailclub-help.example"},
    ),
    "shop that names a brand": mail(
        "Deal Digest <deals@digest.example>",
        "Claim your gift: a $500 Amazon card",
        pictures(10) + link("www.amazon.com/deals") + link("Rules", "https://bit.ly/rules") + "Terms. " * 500,
    ),
    "second layout for phones": mail(
        "Fern <hello@fern.store>",
        "Re: your points",
        "Your points will expire soon."
        + "<p hidden>Our new coats are here, and you will love them.</p>" * 60,
    ),
    "short link in a sale": mail(
        "Fern <hello@fern.example>",
        "𝗦𝗔𝗟𝗘 starts now",
        picture() + link("Claim your free gift", "https://bit.ly/fern"),
    ),
    "teacher with a hosted page": mail(
        "Yoga with Jo <jo@yoga.example>",
        "You have won a class",
        link("Book it", "https://jo.wixsite.com/book"),
    ),
    "playful reply": mail("Sam at Brew <sam@brew.example>", "Re: your cart", picture() + "It misses you."),
    "small firm with a free mailbox": mail(
        "Corner Bakery <cornerbakery-gmail.com@shared1.ccsend.com>",
        "Dear friend, our spring menu",
        "Dear friend, come and taste it. " + link("Order", "https://cornerbakery.wixsite.com/order"),
        {**BULK, "Reply-To": "cornerbakery@gmail.com"},
    ),
    "blog about a brand": mail(
        "Amazon Sellers Weekly <editor@sellers.example>",
        "What to do when your account is suspended",
        "If your account has been suspended, verify your identity first. " * 30 + link("Read on"),
    ),
    "charity appeal": mail(
        "River Trust <give@rivertrust.example>",
        "URGENT: help us reach $2,000,000",
        "Dear friend, a donation of $25 goes far. " + pictures(2) + link("Give") + link("Why"),
    ),
    "coin exchange": mail(
        "Coinbase <info@mail.coinbase.com>",
        "You received 0.01 BTC",
        "Never share your recovery phrase. Verify your identity to withdraw. " + link("Open"),
    ),
    "health letter": mail(
        "Well Today <news@welltoday.example>",
        "Can you reverse type 2 diabetes?",
        picture() + "A study asks what burns belly fat. " + link("Read"),
    ),
    "password reset": mail(
        "Notes Support <no-reply@notes.example>",
        "Reset your password",
        "Dear user, your password will expire. " + link("https://login.notes.example/reset?t=1"),
        SIGNED,
        footer="",
    ),
    "failed payment": mail(
        "Boxes Billing <billing@boxes.example>",
        "Action required: your payment failed",
        "Dear customer, your account will be suspended and your files will be deleted. Your storage is full. "
        + link("Update your payment method"),
        {**SIGNED, "X-Priority": "1"},
    ),
    "sign-in alert from a sibling domain": mail(
        "Facebook <security@facebookmail.com>",
        "Did you just log in, reader@example.org?",
        "We saw an unusual login. " + link("Confirm your identity", "https://www.facebook.com/n/?id=1"),
        SIGNED,
    ),
    "parcel from a country domain": mail(
        "DHL Paket <noreply@dhl.de>",
        "Ihr Paket wartet: Zollgebühr",
        "Your parcel is on hold until the customs fee is paid. " + link("Pay", "https://www.dhl.com/pay"),
        SIGNED,
    ),
    "shop's notice of a carrier": mail(
        "Petal & Co <orders@petal.example>",
        "Your FedEx package is waiting",
        link("Track it", "https://www.fedex.com/track?n=1"),
        SIGNED,
    ),
    "survey through an agency": mail(
        "Best Buy <bestbuy@express.medallia.com>",
        "You've been selected to tell us how we did",
        link("Start the survey"),
    ),
    "new app's sign-up": mail(
        "noreply@notes-3f9k2.firebaseapp.com",
        "Verify your account",
        link("Verify", "https://notes-3f9k2.firebaseapp.com/__/auth/action?mode=verifyEmail"),
        SIGNED,
        footer="",
    ),
    "receipt": mail(
        "Tools Ltd <invoice+statements+acct_1Hx9kQ2eZvKY@stripe.com>",
        "Your receipt #2841-7730",
        "You were charged $39. To cancel, call 800 555 0100. "
        + link("Invoice", "https://t.s3.amazonaws.com/1.pdf"),
        {**SIGNED, "Reply-To": "tools@gmail.com"},
        attachments={"Invoice-8F3A21C7-0001.pdf": b"%PDF-1.7"},
    ),
    "friend's tip": build_message(
        "look",
        "Try this",
        html="Try " + link("this", "https://bit.ly/soup"),
        sender="Jo 🌻 <jo1984@gmail.com>",
    ),
    "customer's complaint": build_message(
        "PayPal says my card was blocked",
        "See below",
        html="My account has been locked. " + link("My site", "https://jo.example/"),
        sender="jo@gmail.com",
    ),
}
