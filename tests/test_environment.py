import pytest

from greenview import environment
from greenview.errors import InputError


@pytest.mark.parametrize("password", ["hush/x", "hush#x", "hush?x", "[hush", "12/hush"])
def test_a_broker_url_that_would_be_misread_is_refused_without_quoting_it(password, monkeypatch):
    monkeypatch.setenv("GREENVIEW_BROKER_URL", f"redis://:{password}@127.0.0.1:6379/0")
    with pytest.raises(InputError, match="percent-encoded") as refusal:
        environment.broker_url()
    assert "hush" not in str(refusal.value)
    assert refusal.value.__context__ is None
