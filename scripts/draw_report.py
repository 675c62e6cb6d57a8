"""Takes the README's picture: the totals and the working memory, from the report on the example's model."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from selenium import webdriver

ROOT = Path(__file__).resolve().parents[1]
CROP = """
const others = "main > :not(#totals, #memory), #memory :is(.controls, #summary, #keys, #step)";
document.querySelectorAll(others).forEach((part) => (part.style.display = "none"));
"""


def main() -> None:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    # Chromium's sandbox does not start as root. It resolves no host's name, so it stays off the network.
    for flag in ("--headless", "--no-sandbox", "--window-size=900,1000", "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with tempfile.TemporaryDirectory() as folder, webdriver.Chrome(options, service) as browser:
        model = ROOT / "examples" / "digits" / "digits_int8.tflite"
        flags = ["-o", folder, "--name", "digits", "--target", "cortex-m4", "--report"]
        subprocess.run([ROOT / "build" / "ingot", "compile", model, *flags], check=True)
        browser.get((Path(folder) / "digits.html").as_uri())
        browser.execute_script(CROP)
        browser.find_element("css selector", "body").screenshot(str(ROOT / "docs" / "report.png"))


if __name__ == "__main__":
    main()
