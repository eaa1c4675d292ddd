"""What the tests share, and can import without Playwright."""

ODD_TOOL = "<img src=x onerror=alert(1)> 100% $(zap) **b**"


def expect(locator):
    # Playwright is imported late, so that the other tests can be collected without it.
    from playwright.sync_api import expect

    return expect(locator)
