"""Opening pages in Chromium, and reading what they show."""

from decimal import Decimal

LAPTOP = {"width": 1280, "height": 900}
PHONE = {"width": 390, "height": 844}


def visit(page, server, path, size=LAPTOP, status=200):
    page.set_viewport_size(size)
    assert page.goto(str(server.base_url.join(path))).status == status
    drawn(page)
    return page


def drawn(page):
    page.wait_for_load_state()
    page.wait_for_selector(".chart:not([data-drawn])", state="detached")


def column(page, table, key):
    return page.locator(f'[data-table="{table}"] td.{key}').all_inner_texts()


def charted(page, within="main"):
    """The sum of the first chart's bars, as Plotly holds them."""
    amounts = page.locator(f"{within} .chart").first.evaluate(
        "chart => chart.data.filter(t => t.type == 'bar').flatMap(t => t.y)"
    )
    return sum(map(Decimal, amounts))


def out_of_view(page):
    """The figures of tables that one would have to scroll sideways to see, with every fold open."""
    return page.evaluate(
        """async () => {
            document.querySelectorAll("main details").forEach(fold => fold.open = true);
            await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
            const edge = cell => Math.min(innerWidth, cell.closest(".scroll").getBoundingClientRect().right) + 1;
            return [...document.querySelectorAll(".scroll td.figure")]
                .filter(cell => cell.getBoundingClientRect().right > edge(cell))
                .map(cell => `${cell.closest("table").dataset.table}: ${cell.textContent}`);
        }"""
    )
