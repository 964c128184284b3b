"""The brief, reviews and reflections."""

from tests.interfaces.console.pages import HOSTILE, text_of, tree_of
from tests.support import call, load, record, trade
from tradelore.core.operations.reviews import QUERY_REVIEW
from tradelore.interfaces.reports.document import as_markdown
from tradelore.interfaces.reports.review import review_document

LESSON = "/console/reports/lesson?trade=t0&account=default"


def test_every_report_of_an_empty_book_says_what_to_do(console):
    for page in ("", "/day", "/week", "/month", "/reflections"):
        assert "tradelore import FILE" in text_of(console.get(f"/console/reports{page}"))


def test_a_review_opens_on_the_last_period_with_trades_and_steps_from_it(console, book):
    record(book, trade(0, 2), trade(1, provenance="paper"))
    page = console.get("/console/reports/week")
    assert "the last week in which one did" in text_of(page)
    assert "Weekly review: 2025-01-06 to 2025-01-12" in text_of(page)
    assert "Net +200.00 USDT" in text_of(page)
    assert "The week simulated 1 0 1 -100.00 USDT" in text_of(page)
    before, after = tree_of(page).xpath("//a[@rel]/@href")
    assert "2024-12-30 to 2025-01-05" in text_of(console.get(before))
    assert "Go to the last week before this" in text_of(console.get(after))


def test_the_running_period_has_no_next_and_a_bad_date_is_explained(console):
    assert tree_of(console.get("/console/reports/day")).xpath("//a/@rel") == ["prev"]
    assert "has not begun" in text_of(console.get("/console/reports/day?date=2099-01-01"), "report")
    assert "is not a date" in text_of(console.get("/console/reports/day?date=x&download=markdown"), "report")


def test_the_download_is_the_markdown_of_the_command(console, book, service):
    record(book, trade(0))
    found = console.get("/console/reports/month?download=markdown")
    assert found.headers["content-disposition"] == 'attachment; filename="review-month-2025-01-01.md"'
    review = call(service, QUERY_REVIEW, period="month", date="2025-01-01")
    assert found.text == as_markdown(review_document(review))
    assert console.get("/console/reports?download=markdown").text.startswith("# Brief")


def test_the_brief_is_of_an_account_that_exists_and_a_bound_token_sees_its_own(visitor, book):
    record(book, trade(0, account="alpha", symbol="SECRET"), trade(1, 3, account="beta"))
    assert "Account alpha" in text_of(visitor().get("/console/reports"))
    bound = visitor("agent", "beta")
    for page in ("", "/day", "/reflections"):
        text = text_of(bound.get(f"/console/reports{page}"))
        assert "+300.00 USDT" in text
        assert "alpha" not in text
        assert "SECRET" not in text
    assert bound.get("/console/reports/day?account=alpha").status_code == 403
    assert bound.get("/console/reports/lesson?trade=t0").status_code == 404


def test_reflections_are_paged(console, service):
    load(service, [trade(n) for n in range(17)])
    first = tree_of(console.get("/console/reports/reflections"))
    second = tree_of(console.get(first.xpath("//a[@rel='next']/@href")[0]))
    assert [len(each.find_class("reflection")) for each in (first, second)] == [15, 2]
    assert second.xpath("//a/@rel") == ["prev"]


def test_a_lesson_is_added_by_those_who_may_and_stays_text(visitor, book):
    record(book, trade(0, signal=HOSTILE))
    console, auditor = visitor(), visitor("auditor")
    assert "write a lesson" in text_of(console.post(LESSON, data={"lesson": " "}), "refusal", 422)
    text = text_of(console.post(LESSON, data={"lesson": HOSTILE, "chased": "on"}), "reflection")
    assert f"Lesson {HOSTILE}" in text
    assert "admits chased" in text
    for page in ("", "/day", "/reflections"):
        assert HOSTILE in text_of(console.get(f"/console/reports{page}"))
    assert "Add a lesson" not in text_of(auditor.get(LESSON))
    assert auditor.post(LESSON, data={"lesson": "x"}).status_code == 403
