"""The page in Chromium, from upload to download."""

import csv
import io
import shutil
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright
from web.server_process import ROSTER, TIMEOUT_SECONDS

from faircut.io.model_file import read_model
from faircut.service.project.document import MAX_UPLOAD_BYTES
from faircut.service.project.samples import create_customers, write_sample

CHROMIUM_PATH = shutil.which("chromium") or shutil.which("chromium-browser")
AXE_PATH = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
AXE_OPTIONS = {"resultTypes": ["violations"], "rules": {"target-size": {"enabled": True}}}
LAPTOP, TABLET = {"width": 1366, "height": 800}, {"width": 768, "height": 1024}

pytestmark = [
    pytest.mark.xdist_group("web"),
    pytest.mark.skipif(CHROMIUM_PATH is None, reason="chromium is not on PATH"),
]


# Not session-scoped: Playwright runs an event loop in this thread, which other tests must not see.
@pytest.fixture(scope="module")
def browser_page():
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=flags)
        page = browser.new_page(reduced_motion="reduce")
        page.set_default_timeout(TIMEOUT_SECONDS * 1000)
        expect.set_options(timeout=TIMEOUT_SECONDS * 1000)
        yield page
        browser.close()


@pytest.fixture
def page(browser_page, server):
    """The start page. The test fails on a script error, or a request to any other origin."""
    errors = []

    def check_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:")):
            errors.append(request.url)

    def check_message(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            errors.append(message.text)  # includes violations of the content security policy

    listeners = {
        "request": check_request,
        "console": check_message,
        "pageerror": lambda error: errors.append(error),
    }
    for event, listener in listeners.items():
        browser_page.on(event, listener)
    browser_page.set_viewport_size(LAPTOP)
    browser_page.goto(server.url)
    yield browser_page
    for event, listener in listeners.items():
        browser_page.remove_listener(event, listener)
    assert errors == []


def click_button(page, name):
    page.get_by_role("button", name=name).first.click()


def upload_files(page, files):
    payloads = [
        {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
        for name, text in files.items()
    ]
    page.locator("input[type=file]").set_input_files(payloads)


def make_groups(page):
    page.get_by_role("link", name="Rules").click()
    click_button(page, "Make the groups")
    expect(page.get_by_role("heading", name="Every rule is met")).to_be_visible()


def download_file(page, name):
    page.get_by_role("link", name="Keep").click()
    with page.expect_download() as download:
        click_button(page, name)
    return download.value.path()


def download_labels(page):
    rows = csv.DictReader(io.StringIO(download_file(page, "Labels").read_text()))
    return {row["id"]: row["cluster"] for row in rows}


def get_column(page, title):
    return page.get_by_role("listbox", name=title)


def get_card(page, name):
    return page.locator(".person", has=page.get_by_text(name, exact=True))


def open_board(page, server, roster=ROSTER):
    path = server.create_project({"roster.csv": roster})
    server.run_job(path)
    page.goto(server.get_page_url(path, "review"))
    expect(page.get_by_role("heading", name="Every rule is met")).to_be_visible()
    return path


def test_placement_from_upload_to_download(page, tmp_path):
    write_sample("placement", tmp_path)
    pupils = pl.read_excel(tmp_path / "school.xlsx", read_options={"dtypes": "string"})
    page.locator("input[type=file]").set_input_files(tmp_path / "school.xlsx")
    expect(page.get_by_label("Role of Friend 2")).to_have_value("choice")
    expect(page.get_by_label("Use of Apart")).to_have_value("apart")
    click_button(page, "Next: set the rules")
    page.get_by_label("Name each one").check()
    first, second = pupils["Name"][100:102]
    page.get_by_label("One person").fill(first)
    page.get_by_label("Another person").fill(second.lower())
    click_button(page, "Keep together")
    page.get_by_text("More options").click()
    page.get_by_label("Effort").select_option("fast")
    make_groups(page)

    page.get_by_label("Find a person").fill(first)
    page.keyboard.press("Enter")
    for friend in pupils.select(r"^Friend.*$").row(100):
        expect(page.locator(".person-panel")).to_contain_text(friend)
    workbook = pl.read_excel(
        download_file(page, "Workbook").read_bytes(), sheet_id=0, read_options={"dtypes": "string"}
    )
    assert {"7A", "7D", "rules"} <= workbook.keys()
    labels = download_labels(page)
    assert set(Counter(labels.values()).values()) == {30}
    assert labels[first] == labels[second]
    assert labels[pupils["Name"][0]] == "7A"
    for name, *friends in pupils.select("Name", r"^Friend.*$").iter_rows():
        assert labels[name] in {labels[friend] for friend in friends}


def test_table_from_upload_to_download(page):
    upload_files(page, {"customers.csv": create_customers(200).write_csv()})
    expect(page.get_by_label("Segments of a table")).to_be_checked()
    make_groups(page)
    expect(page.get_by_role("region", name="Plain beside fair")).to_contain_text("Balance of Sex")
    expect(page.get_by_role("region", name="Figures of each group")).to_contain_text("Age")
    expect(page.locator(".gallery img").first).to_be_visible()
    click_button(page, "Other numbers of groups")
    page.get_by_label("Most groups").fill("3")
    page.get_by_label("Balances to try").fill("0.9")
    click_button(page, "Compare")
    click_button(page, "Use 3 groups with balance 0.9")
    expect(page.get_by_text("Balance of Sex at least 0.9")).to_be_visible()
    labels = download_labels(page)
    assert (len(labels), len(set(labels.values()))) == (200, 3)
    assert "customers.csv" in download_file(page, "Report").read_text()
    assert read_model(download_file(page, "Model")).cluster_count == 3


def test_network_from_upload_to_download(page):
    edges = [f"n{a},n{b}" for a in range(12) for b in range(a) if a // 6 == b // 6 or a + b == 11]
    nodes = [f"n{node},{'FM'[node % 2]}" for node in range(12)]
    files = {"edges.csv": ["source,target", *edges], "nodes.csv": ["id,gender", *nodes]}
    upload_files(page, {name: "\n".join(rows) for name, rows in files.items()})
    expect(page.get_by_label("Use of nodes.csv")).to_have_value("nodes")
    expect(page.get_by_label("Communities in a network")).to_be_checked()
    make_groups(page)
    labels = download_labels(page)
    assert [labels[f"n{node}"] == labels["n0"] for node in range(12)] == [True] * 6 + [False] * 6
    assert "<graphml" in download_file(page, "Network").read_text()


def test_move_updates_checks_and_can_be_undone_or_locked(page, server):
    path = open_board(page, server)
    source = server.request_json("GET", f"{path}/board")["labels"][0]
    target = get_column(page, f"Group {1 - source}")
    get_card(page, "Ann").drag_to(target)
    expect(page.get_by_role("heading", name="2 rules are not met")).to_be_visible()
    click_button(page, "Undo")
    expect(page.get_by_role("heading", name="Every rule is met")).to_be_visible()

    get_card(page, "Ann").click()
    page.keyboard.press("Shift+ArrowLeft" if source else "Shift+ArrowRight")
    expect(target).to_contain_text("Ann")
    expect(get_card(page, "Ann")).to_be_focused()
    page.keyboard.press("l")
    click_button(page, "Solve again around 1 lock")
    expect(page.get_by_role("heading", name="Every rule is met")).to_be_visible()
    expect(target).to_contain_text("Ann")
    expect(target).not_to_contain_text("Cy")


def test_conflict_names_rules_and_drops_one(page):
    upload_files(
        page,
        {
            "roster.csv": ROSTER,
            "together.csv": "one,other\nAnn,Bo\n",
            "apart.csv": "one,other\nBo,Ann\n",
        },
    )
    expect(page.get_by_label("Use of apart.csv")).to_have_value("apart")
    page.get_by_role("link", name="Rules").click()
    click_button(page, "Make the groups")
    expect(
        page.get_by_role("dialog", name="These rules conflict").get_by_role("listitem")
    ).to_have_count(2)
    page.get_by_role("button", name="stay apart").click()
    expect(page.get_by_role("heading", name="Every rule is met")).to_be_visible()
    labels = download_labels(page)
    assert labels["Ann"] == labels["Bo"]


def test_shows_invalid_cell_beside_its_row(page):
    rows = [f"{number % 17},{'refused' if number == 30 else number % 9}" for number in range(40)]
    upload_files(page, {"survey.csv": "\n".join(["age,income", *rows])})
    expect(page.locator("td.invalid")).to_have_text("refused")
    expect(page.locator(".invalid-row th")).to_have_text("32")
    page.get_by_text("Reading options", exact=True).click()
    page.get_by_label("Also means").fill("refused")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Found 40 rows")).to_be_visible()


def test_marks_misspelled_choice(page):
    rows = ["name,gender,friend", "Ann Fox,F,Bo Ito", "Bo Ito,M,Anne Fox", "Cy Kim,F,Ann Fox"]
    upload_files(page, {"roster.csv": "\n".join(rows)})
    expect(page.locator("td.invalid")).to_have_text("Anne Fox")
    expect(page.locator(".cell-error")).to_contain_text("Ann Fox")


def test_cancels_job_that_started_before_page_load(page, server):
    path = server.create_project({"customers.csv": create_customers(400).write_csv()})
    server.run_job(path)
    sweep = {"min_cluster_count": 2, "max_cluster_count": 200, "min_balances": [0.7, 0.8, 0.9]}
    server.request_json("POST", f"{path}/job", {"type": "sweep", **sweep})
    page.goto(server.get_page_url(path, "rules"))
    click_button(page, "Cancel")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert server.request_json("GET", f"{path}/job")["state"] == "cancelled"
    assert server.request_json("GET", f"{path}/sweep") is None
    make_groups(page)


def test_names_stay_text_and_printed_lists_have_names_only(page, server):
    name = "<img src=x onerror=alert(1)><script>alert(2)</script>"
    open_board(page, server, ROSTER.replace("Ann", name).replace("F", "<b>secret"))
    get_card(page, name).click()
    expect(page.get_by_role("heading", name=name)).to_be_visible()
    expect(page.locator("main :is(img, script, b)")).to_have_count(0)
    page.get_by_role("link", name="Keep").click()
    expect(page.get_by_text("faircut graph")).to_be_visible()
    page.emulate_media(media="print")
    printed_lines = set(page.locator("body").inner_text().splitlines())
    page.emulate_media(media="screen")
    assert printed_lines - {""} == {"Group 0", "Group 1", name, "Bo", "Cy", "Di"}


def test_refuses_oversized_file(page, tmp_path):
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(MAX_UPLOAD_BYTES + 1)
    page.locator("input[type=file]").set_input_files(tmp_path / "large.csv")
    expect(page.get_by_role("alert")).to_contain_text(f"limit of {MAX_UPLOAD_BYTES >> 20} MiB")


def test_saves_deletes_and_reopens_project(page, server, tmp_path):
    path = open_board(page, server)
    labels = download_labels(page)
    saved = shutil.copy(download_file(page, "Save a project file"), tmp_path / "saved.faircut")
    click_button(page, "Delete this project")
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(page.get_by_role("heading", name="Your projects")).to_be_visible()
    assert not (server.data_directory / path).exists()
    page.locator("input[type=file]").set_input_files(saved)
    assert download_labels(page) == labels


@pytest.mark.skipif(not AXE_PATH.exists(), reason="axe-core is not installed; run `npm ci`")
@pytest.mark.parametrize("viewport", [LAPTOP, TABLET], ids=["laptop", "tablet"])
def test_screens_have_no_accessibility_violations(page, server, viewport):
    def assert_accessible(expected_text):
        expect(page.get_by_text(expected_text).first).to_be_visible()
        violations = page.evaluate(
            "async (options) => (await axe.run(options)).violations", AXE_OPTIONS
        )
        assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"]

    page.set_viewport_size(viewport)
    page.evaluate(AXE_PATH.read_text())
    assert_accessible("Your projects")
    roster = "name,gender,friend 1,friend 2\nAnn,F,Bo,Di\nBo,M,Ann,Cy\nCy,F,Di,Bo\nDi,M,Cy,Ann\n"
    upload_files(page, {"roster.csv": roster})
    assert_accessible("Found 4 people")
    page.get_by_role("link", name="Rules").click()
    page.get_by_text("More options").click()
    assert_accessible("Together or apart")
    make_groups(page)
    get_card(page, "Ann").click()
    assert_accessible("Was chosen by")
    page.get_by_role("link", name="Keep").click()
    assert_accessible("faircut graph")
    click_button(page, "Delete this project")
    assert_accessible("cannot be undone")


def test_reload_and_restart_keep_manual_move(page, server):
    path = open_board(page, server)
    target = f"Group {1 - server.request_json('GET', f'{path}/board')['labels'][0]}"
    get_card(page, "Ann").click()
    page.get_by_label("Move to").select_option(label=target)
    expect(page.get_by_role("heading", name="2 rules are not met")).to_be_visible()
    page.reload()
    expect(get_column(page, target)).to_contain_text("Ann")

    server.process.kill()
    server.process.communicate()  # returns once the workers have ended and closed its stdout
    get_card(page, "Bo").click()
    click_button(page, "Lock")
    expect(page.get_by_role("alert")).to_contain_text("not saved")
    server.start()
    page.goto(server.url)
    page.locator(f"a[href*='{path.removeprefix('projects/')}']").click()
    expect(get_column(page, target)).to_contain_text("Ann")
