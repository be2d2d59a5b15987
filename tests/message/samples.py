"""Builds small messages for tests."""

import base64

from filterd.message import Message


def page(markup):
    return Message(b"Content-Type: text/html; charset=utf-8\n\n" + markup.encode())


def plain(text):
    return Message(b"Subject: hello\n\n" + text.encode())


def multipart(*parts, subtype=b"mixed", boundary=b"b"):
    body = b"".join(b"--%s\n%s\n" % (boundary, part) for part in parts)
    head = b"Subject: hello\nContent-Type: multipart/%s; boundary=%s\n\n" % (subtype, boundary)
    return head + body + b"--%s--\n" % boundary


def file_part(name, content, media_type=b"application/octet-stream"):
    head = b'Content-Type: %s; name="%s"\nContent-Transfer-Encoding: base64\n\n' % (media_type, name)
    return head + base64.encodebytes(content)
