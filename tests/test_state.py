from filterd.state import stored_secret


def test_an_emptied_secret_is_made_anew_and_then_kept(tmp_path):
    (tmp_path / "token").write_text("\n")
    secret = stored_secret(tmp_path, "token")
    assert len(secret) == 32 and stored_secret(tmp_path, "token") == secret
