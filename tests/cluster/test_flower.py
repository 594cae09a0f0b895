import requests

import greenview
from tests.browser import browser_page
from tests.jobs import cli, photo_street
from tests.servers import free_port, wait_until

NAME = "<img src=x onerror=alert(1)>"


def test_flower_shows_readable_tasks_and_no_secret(cluster, postgresql):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    cluster.start("flower", "--port", port, GREENVIEW_FLOWER_PASSWORD="open sesame")
    wait_until(
        lambda: requests.get(f"{url}/healthcheck"), "Flower", errors=requests.ConnectionError
    )
    cluster.start_all()
    greenview.submit(name=NAME, source=photo_street("photos", 3), wait=True, progress=False)

    for path in ("/", "/tasks", "/api/tasks", "/metrics"):
        assert requests.get(url + path).status_code in (401, 404)
    credentials = {"username": "greenview", "password": "open sesame"}
    with browser_page(http_credentials=credentials) as page:
        page.goto(f"{url}/tasks")
        page.get_by_text("greenview.infer").first.wait_for()
        assert f"{NAME}: 3 captures" in page.inner_text("body")
        assert page.locator("img[src=x]").count() == 0
        page.goto(url)
        page.get_by_role("link", name="fetch+cpu+infer").click()
        page.get_by_role("tab", name="Config").wait_for()
        seen = page.content()
        page.goto(f"{url}/broker")
        seen += page.content()
    assert "broker_url" in seen
    for secret in (cluster.broker.password, postgresql.password, "open sesame"):
        assert secret not in seen + cluster.logs()


def test_flower_is_not_opened_to_other_machines_without_a_password():
    assert "GREENVIEW_FLOWER_PASSWORD" in cli("flower", "--address", "0.0.0.0", status=1).stderr
