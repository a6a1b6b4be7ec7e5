"""Checks that every page must pass in a real browser."""

from axe_playwright_python.sync_playwright import Axe


def assert_accessible(page):
    """No serious fault in light or dark, and no sideways scrolling at 1024 px."""
    page.set_viewport_size({"width": 1024, "height": 768})
    # Only contrast depends on the colours.
    for scheme, rules in [("dark", {"runOnly": ["color-contrast"]}), ("light", {})]:
        page.emulate_media(color_scheme=scheme)
        results = Axe().run(page, options={"resultTypes": ["violations"], **rules})
        faults = [
            (fault["id"], node["html"], node["failureSummary"])
            for fault in results.response["violations"]
            if fault["impact"] in ("serious", "critical")
            for node in fault["nodes"]
        ]
        assert not faults, f"{page.url} in {scheme}: {faults[:5]}"
    assert page.evaluate("document.documentElement.scrollWidth") <= 1024, f"{page.url} is too wide"


def logged_in_page(browser, live_server, client, user):
    """A new tab for the user. Its `faults` collects script errors and requests to other hosts."""
    client.force_login(user)
    context = browser.new_context(base_url=live_server.url, viewport={"width": 1280, "height": 800})
    session = client.cookies["sessionid"].value
    context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])
    page = context.new_page()
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("console", lambda m: "Security Policy" in m.text and page.faults.append(m.text))
    page.on("request", lambda r: r.url.startswith(live_server.url) or page.faults.append(r.url))
    return page
