"""Response times of the web page in Chromium: ``python -m benchmarks.web``."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from faircut.service.project.samples import create_customers, create_pupils

PUPIL_COUNT, ROW_COUNT, MOVE_COUNT = 2000, 100_000, 40

# From the key press to the end of the frame that shows the target column's new size.
MEASURE_MOVE = """async (key) => {
  const card = document.activeElement, column = card.closest(".column");
  const target = key === "ArrowRight" ? column.nextSibling : column.previousSibling;
  const size = target.querySelector(".size");
  const changed = new Promise((resolve) =>
    new MutationObserver(resolve).observe(size, {characterData: true, subtree: true}));
  const start = performance.now();
  card.dispatchEvent(new KeyboardEvent("keydown", {key, shiftKey: true, bubbles: true}));
  await changed;
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}"""
# Chromium reports the frames that take over 50 ms.
OBSERVE_FRAMES = """() => {
  window.frameDurations = [];
  new PerformanceObserver((list) => {
    for (const entry of list.getEntries()) frameDurations.push(entry.duration);
  }).observe({type: "long-animation-frame"});
}"""


def run_project(page: Page, path: Path) -> None:
    start_time = time.perf_counter()
    page.locator("input[type=file]").set_input_files(path)
    page.locator(".notice.success").wait_for()
    preview_time = time.perf_counter()
    page.get_by_role("link", name="Rules").click()
    page.get_by_role("button", name="Make the groups").first.click()
    page.locator(".verdict").wait_for()
    run_seconds = time.perf_counter() - preview_time
    print(f"{path.name}: preview in {preview_time - start_time:.1f} s, run in {run_seconds:.1f} s")


def measure_board(page: Page, directory: Path) -> None:
    create_pupils(PUPIL_COUNT).write_csv(directory / "pupils.csv")
    run_project(page, directory / "pupils.csv")
    page.locator(".person").first.click()
    keys = ["ArrowRight", "ArrowLeft"] * (MOVE_COUNT // 2)
    durations = [page.evaluate(MEASURE_MOVE, key) for key in keys]
    print(
        f"{PUPIL_COUNT:,} people, {MOVE_COUNT} moves: "
        f"median {statistics.median(durations):.0f} ms, maximum {max(durations):.0f} ms"
    )


def measure_table(page: Page, directory: Path) -> None:
    create_customers(ROW_COUNT).write_csv(directory / "customers.csv")
    page.evaluate(OBSERVE_FRAMES)
    run_project(page, directory / "customers.csv")
    page.locator(".gallery img").first.wait_for()
    durations = page.evaluate("frameDurations")
    print(f"{ROW_COUNT:,} rows: frames over 50 ms took {[round(each) for each in durations]} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        command = [sys.executable, "-m", "faircut", "serve", "--no-browser"]
        command += ["--data-directory", directory]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                url = server.stdout.readline().strip()
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"),
                    args=["--disable-gpu", "--disable-quic", "--disable-background-networking"],
                )
                for measure in (measure_board, measure_table):
                    page = browser.new_page(viewport={"width": 1366, "height": 800})
                    page.set_default_timeout(300_000)
                    page.goto(url)
                    measure(page, Path(directory))
                    page.close()
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
