import pytest


@pytest.fixture
def open_page(browser, tmp_path):
    """The test fails if the page asks for anything but itself, or logs an error."""
    path, requests, errors = tmp_path / "report.html", [], []
    context = browser.new_context(offline=True)

    def open_page(html, width):
        path.write_text(html, encoding="utf-8")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert (requests, errors) == ([path.as_uri()], [])
