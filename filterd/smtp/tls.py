"""The TLS contexts for STARTTLS (RFC 3207), in and out."""

import ssl

from filterd.errors import FilterdError
from filterd.smtp.settings import SmtpSettings


def server_context(settings: SmtpSettings) -> ssl.SSLContext | None:
    if not settings.tls_certificate:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:  # without a password, OpenSSL would ask the terminal for one
        context.load_cert_chain(settings.tls_certificate, settings.tls_key, password="")
    except OSError as error:
        files = " with ".join(map(str, filter(None, (settings.tls_certificate, settings.tls_key))))
        cause = "not a PEM certificate and its unencrypted key" if isinstance(error, ssl.SSLError) else None
        raise FilterdError(f"cannot load the certificate {files}: {cause or error.strerror}") from None
    return context


def client_context(settings: SmtpSettings) -> ssl.SSLContext | None:
    if settings.deliver_tls == "off":
        return None
    if settings.deliver_tls == "offered":  # unchecked, as between mail servers (RFC 7435)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return context
    try:
        return ssl.create_default_context(cafile=settings.deliver_ca)
    except OSError as error:
        raise FilterdError(f"cannot load deliver_ca {settings.deliver_ca}: {error.strerror}") from None
