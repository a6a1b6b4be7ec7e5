"""Working the desk in Chromium as an editor does."""

from playwright.sync_api import expect

from annotations.models import Mention

DESK = "/p/letters/review/"
PATIENCE = 60_000


def ready(page):
    """Wait until the desk takes keys: no request is under way, and no run of refused keys."""
    page.wait_for_selector("#desk:not([aria-busy])", timeout=PATIENCE)
    if "too early" in page.text_content("#hint"):
        page.wait_for_timeout(450)


def press(page, *keys):
    """Press each key once the desk has shown what the one before it did."""
    for key in keys:
        ready(page)
        page.keyboard.press(key)
    ready(page)


def hammer(page, *keys):
    """Press keys without looking."""
    for key in keys:
        page.keyboard.press(key)


def search(page, query):
    press(page, "/")
    page.keyboard.type(query)
    page.wait_for_selector(f"#results[data-query='{query}'] .chosen", timeout=PATIENCE)


def shows(page, selector, words):
    expect(page.locator(selector)).to_contain_text(words, timeout=PATIENCE)


def says(page, words):
    shows(page, "#message", words)


def answers(mentions):
    fresh = [Mention.objects.get(pk=mention.pk) for mention in mentions]
    return [mention.entity.label if mention.entity else mention.state for mention in fresh]
