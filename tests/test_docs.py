import re
import shlex
from pathlib import Path

import pytest
from PIL import Image

from dl2g_plugin.cli import basicsr, dl2g

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
PROGRAMS = {"dl2g": dl2g, "basicsr": basicsr}
BRIEF = ["--force_yml", "train:total_iter=1", "datasets:train:batch_size_per_gpu=2", "datasets:val:num_samples=1"]


def blocks(page, language):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


def commands(page, before):
    """The words of each of our commands that follows the pattern `before` on a line of the page's shell examples."""
    lines = blocks(page, "sh").replace("\\\n", " ")
    found = re.findall(rf"{before}((?:dl2g|basicsr) [^|&;\n]*)", lines, re.MULTILINE)
    return [shlex.split(command, comments=True) for command in found]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture
def _photos(pair, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("photo.jpg", "night.jpg", "a.jpg", "b.tif", "night/a.jpg"):
        Path(name).parent.mkdir(exist_ok=True)
        Image.fromarray(pair.input).save(name)
    Path("shoot").mkdir()
    Image.new("RGB", (1600, 1000), "grey").save("shoot/a.jpg")  # Large enough for the example of --eyes.


@each([page for page in PAGES if blocks(page, "python")])
@pytest.mark.usefixtures("_photos")
def test_python_examples_run(page):
    names = {}
    exec(blocks(page, "python"), names)
    assert {"pipe", "pair", "dem"} & names.keys()


@each([ROOT / "README.md", ROOT / "docs/photos.md"])
@pytest.mark.usefixtures("_photos")
def test_commands_run_in_order_outside_a_clone(page, capsys):
    found = commands(page, "^")
    assert len(found) >= 4
    for program, *arguments in found:
        assert PROGRAMS[program].main(arguments + BRIEF * (program == "basicsr")) == 0, arguments
    assert "skipped" not in capsys.readouterr().out


@each(PAGES)
def test_every_command_parses(page, monkeypatch):
    for module in PROGRAMS.values():
        monkeypatch.setattr(module, "run_command", lambda program, command: 0)
    for program, *arguments in commands(page, r"(?:^|[ /])"):
        assert PROGRAMS[program].main(arguments) == 0


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each(PAGES)
def test_links_and_option_files_exist(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"
    names = re.findall(r"\b(?:options|tools)/[\w/-]+\.(?:yml|py|csv)", text)
    assert [name for name in names if not (ROOT / name).exists()] == []
