"""A TLS certificate that is renewed while the daemon runs."""

import ssl

import pytest

from support import run


def issue(folder):
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=localhost", "-keyout", folder / "key.new", "-out", folder / "certificate.new")
    for name in ("key", "certificate"):
        (folder / f"{name}.new").rename(folder / f"{name}.pem")
    return (folder / "certificate.pem").read_text()


@pytest.mark.parametrize("section, port", [("listen", "port"), ("console", "console_port")])
def test_a_reload_takes_a_renewed_certificate_and_keeps_it_over_a_bad_one(stopped, tmp_path,
                                                                          section, port):
    def served():
        return ssl.get_server_certificate(("127.0.0.1", getattr(stopped, port)))

    first = issue(tmp_path)
    stopped.edit_config({section: {"certificate": str(tmp_path / "certificate.pem"),
                                   "key": str(tmp_path / "key.pem")}})
    stopped.start()
    renewed = issue(tmp_path)
    assert served() == first
    stopped.cli("policy", "reload")
    assert served() == renewed

    (tmp_path / "certificate.pem").write_text(first)
    stopped.cli("policy", "reload")
    assert served() == renewed and "the old certificate stays in use" in stopped.log
