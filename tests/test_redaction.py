"""What a server quotes back in an error is shown, less anything that logs in."""

import pytest

from fixtures.scripted_api import Reply


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("no route to http://name:open-sesame@proxy.example/v1", "no route to http://[hidden]@proxy.example/v1"),
        ("refused Bearer open-sesame today", "refused Bearer [hidden] today"),
        ("sk-open-sesame is revoked", "[hidden] is revoked"),
        ("sent from-a-variable along", "sent [hidden] along"),
    ],
)
def test_a_login_in_an_error_is_hidden(quick, api, said, shown):
    api.model = lambda request: Reply(said, status=400)
    assert shown in quick.using(THEIR_SECRET="from-a-variable").check("--all", "--mode", "live").skill["reason"]
