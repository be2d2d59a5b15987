"""SIGHUP while every door is busy."""

import signal
import smtplib
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.doors import MilterClient, exchange, spamd_request
from tests.running import eventually, free_port, mail
from tests.sink import Sink
from tests.web.client import call


def by_smtp(site):
    """Gives the certificate that was shown."""
    with smtplib.SMTP("127.0.0.1", site.ports["smtp"], local_hostname="client.example") as client:
        client.starttls()
        client.sendmail("sender@example.net", ["reader@example.org"], mail())
        return client.sock.getpeercert(binary_form=True)


def by_milter(site):
    with MilterClient(site.ports["milter"]) as client:
        assert client.send(mail())[0] == b"a"


def by_spamd(site):
    assert b"EX_OK" in exchange(site.ports["spamd"], spamd_request("CHECK", mail()))


def by_http(site):
    assert call(site, "POST", "/checkv2", mail())[0] == 200


def reload(site):
    """Gives the log's line about it."""
    before = site.log.count(" reload")
    site.process.send_signal(signal.SIGHUP)
    eventually(lambda: site.log.count(" reload") > before)
    return site.log.rpartition(" reload")[2].splitlines()[0]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_no_client_notices_a_new_certificate_a_new_port_or_a_bad_config(install, program, tmp_path):
    pem, done, port = tmp_path / "both.pem", threading.Event(), free_port()

    def renew():
        request = "req -x509 -newkey ed25519 -nodes -subj /CN=mx.example.org -keyout - -out -"
        pem.write_bytes(subprocess.check_output([program("openssl"), *request.split()]))
        return ssl.PEM_cert_to_DER_cert(ssl.PEM_HEADER + pem.read_text().partition(ssl.PEM_HEADER)[2])

    def keep_sending(send):
        while not done.wait(0.01):
            send(site)

    renew()
    with Sink() as sink, ThreadPoolExecutor(4) as pool:
        smtp = {"deliver": sink.url, "tls_certificate": str(pem)}
        site = install(smtp=smtp, milter={}, spamd={}).start()
        clients = [pool.submit(keep_sending, send) for send in (by_smtp, by_milter, by_spamd, by_http)]
        try:
            renewed = renew()
            site.configure(smtp={**smtp, "submission": f"127.0.0.1:{port}"}, milter={}, spamd={})
            assert "failed" not in reload(site)
            eventually(lambda: by_smtp(site) == renewed)
            pem.write_text("half written")
            assert "cannot load the certificate" in reload(site)
            assert (by_smtp(site), listens(port)) == (renewed, True)
            renew()
            site.configure(smtp=smtp, milter={}, spamd={})
            assert "failed" not in reload(site)
            eventually(lambda: not listens(port))
        finally:
            done.set()
        assert [client.result() for client in clients] == [None] * 4
    assert all(f"door='{door}'" in site.log for door in ("milter", "spamd", "http"))
