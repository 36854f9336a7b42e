"""Browser pages for the tests of the report."""

from contextlib import contextmanager


@contextmanager
def watched_page(browser, **options):
    """A new page. The test fails on any console error, and on any request."""
    problems = []
    page = browser.new_page(**options)
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("pageerror", problems.append)
    local = ("file:", "blob:")
    page.on(
        "request", lambda request: request.url.startswith(local) or problems.append(request.url)
    )
    yield page
    page.close()
    assert not problems, problems
