"""Measure a report's size, the time to write it, and the frame rate of its replay in Chromium."""

import argparse
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

import atmsim
from timing import command_cost

SCREENS = {
    "desktop": {"viewport": {"width": 1440, "height": 900}},
    "phone": {"viewport": {"width": 390, "height": 844}, "device_scale_factor": 2},
}
# It counts the frames in which the scope was drawn anew, so an idle page scores nothing.
COUNT_FRAMES = """(seconds) => new Promise((done) => {
    const canvas = document.getElementById("screen");
    const startMs = performance.now();
    let lastPicture = canvas.picture;
    let frames = 0;
    function count() {
        if (canvas.picture !== lastPicture) frames++;
        lastPicture = canvas.picture;
        const elapsed = (performance.now() - startMs) / 1000;
        if (elapsed < seconds) requestAnimationFrame(count);
        else done(frames / elapsed);
    }
    requestAnimationFrame(count);
})"""


def writing_cost(folder, page):
    """The median wall time and CPU time of writing the page, once the imports are done."""
    costs = []
    for _ in range(5):
        wall_s = time.perf_counter()
        cpu_s = time.process_time()
        atmsim.report(folder, out=page, overwrite=True)
        costs.append((time.perf_counter() - wall_s, time.process_time() - cpu_s))
    return [statistics.median(each) for each in zip(*costs, strict=True)]


def frames_a_second(page, seconds):
    page.click("#play")
    rate = page.evaluate(COUNT_FRAMES, seconds)
    page.click("#play")
    return rate


def print_frame_rates(path, seconds):
    """From the busiest moment, with nothing picked and then with a flight followed."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )
        for name, screen in SCREENS.items():
            page = browser.new_page(**screen)
            page.goto(path.as_uri())
            page.wait_for_selector("body[data-radar=ready][data-figures=drawn]", timeout=300_000)
            count = page.inner_text("#aircraft-count")
            free = frames_a_second(page, seconds)
            page.press("#search", "Enter")
            following = frames_a_second(page, seconds)
            print(f"  {name}, {count}: {free:.0f} frames a second; following one, {following:.0f}")
            page.close()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="*", default=["eastflow"], help="scenarios, or results")
    parser.add_argument("--seconds", type=float, default=5, help="of play, for each frame rate")
    arguments = parser.parse_args()
    for source in arguments.sources:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(source)
            if not folder.is_dir():
                folder = atmsim.run(source, out=Path(scratch, "run"), report=False).folder
            page = Path(scratch, "report.html")
            first = command_cost("report", folder, "--out", page)
            wall_s, cpu_s = writing_cost(folder, page)
            print(f"{source}: {page.stat().st_size / 1e6:.1f} MB")
            print(f"  atmsim report: {first.command_s:.2f} s, {first.peak_mb:.0f} MB of memory")
            print(f"  writing it again: {wall_s:.2f} s, and {cpu_s:.2f} s of CPU")
            print_frame_rates(page, arguments.seconds)


if __name__ == "__main__":
    main()
