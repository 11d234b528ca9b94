"""Users' templates: against the network's equation, the stability check, and fitting."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import correlate

from synloom import SynloomError, image
from synloom.host.engines.cellular.api import fit_program
from synloom.host.engines.cellular.programs import PROGRAMS
from synloom.host.engines.cellular.stability import instability, symbol


def euler(u, a, b, bias, h, steps, free=True):
    x, z = u, correlate(u, b, mode="nearest") + bias
    for _ in range(steps):
        x = x + free * h * (-x + correlate(x.clip(-1, 1), a, mode="nearest") + z)
    return x.clip(-1, 1)


@pytest.mark.parametrize("side", [3, 5])
def test_two_templates_follow_the_equation(side, random):
    picture, frozen = random.integers(0, 256, (23, 31)) / 255, random.random((23, 31)) < 0.2
    y, templates = 2 * picture - 1, []
    for steps in 13, 4:
        a, b = random.uniform(-1, 1, (2, side, side)) / side**2 * np.array([1, 4])[:, None, None]
        templates.append({"A": a, "B": b, "I": 0.1, "h": 0.4, "steps": steps})
        y = euler(y, a, b, 0.1, 0.4, steps, ~frozen)
    output = image({"template": templates}, picture, freeze=frozen)
    assert output == pytest.approx((y + 1) / 2, abs=0.01)
    assert (output == picture)[frozen].all()


def test_a_nonlinear_template_follows_its_equation(random):
    picture = random.integers(90, 160, (20, 20)) / 255
    y = u = 2 * picture - 1
    for _ in range(16):
        around = np.pad(y, 1, "edge")
        near = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
        y = y + 0.06 * (u - y + 3 / 16 * sum(np.clip(15 * (k - y), -1, 1) for k in near))
    template = {"A": [0, 3 / 16, 0], "B": 1, "slope": 15, "h": 0.06, "steps": 16}
    assert image(template, picture) == pytest.approx((y + 1) / 2, abs=0.005)


def test_stability_is_the_closed_form_for_symmetric_templates(random):
    for c, e, d in random.uniform(-0.6, 0.6, (200, 3)):
        stable = c + 4 * d + 4 * abs(e) < 1 and c - 4 * d < 1
        assert (instability(np.array([[d, e, d], [e, c, e], [d, e, d]]), 0.1) is None) == stable


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (
            "A = [2, 0, 0]",
            "template 1: it is unstable: the real part of A's Fourier symbol reaches 2",
        ),
        ("A = [-3, 0, 0]\nh = 0.6", "keep h below 0.5"),
        ("A = [[0, 0, 0], [-3, 0, 3], [0, 0, 0]]", "keep h below 0.054"),
        ("A = [[1, 2], [3, 4]]", "template 1's A = [[1, 2], [3, 4]]: give 3 rows of 3"),
        ("B = 1\nstep = 3", "did you mean steps"),
        ("B = 70", "lower its largest coefficient"),
        ("B = 200", "scale them down"),
        ("B = nan", "finite"),
        ("B = 1\nb = 2", "keep one"),
        ("B = 1\nflag = true", "a flag takes only"),
        ("A = 0,5", "is not TOML"),
        ("", "template is missing"),
    ],
)
def test_a_faulty_program_is_reported_with_the_reason(text, reason, refusal, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    line = refusal("template", "check", tmp_path / "mine.toml")
    assert "mine.toml" in line and reason in line


def test_stability_is_checked_again_after_rounding():
    template = {"A": [0.4, 0.077, 0.072]}
    assert image(template, np.ones((3, 3))).min() > 0.9
    with pytest.raises(SynloomError, match="unstable once rounded to N = 8"):
        image(template, np.ones((3, 3)), overrides={"network.length": 8})


def test_a_bistable_template_runs_when_declared():
    output = image({"A": 2, "steps": 30, "bistable": True}, np.array([[0.1, 0.45, 0.55, 0.9]]))
    assert output.tolist() == [[0, 0, 1, 1]]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# mine\r\na = [0, 0.125, 0]\r\nb = 0.5\r\n",
        "[template]\nA = [[0, 0.125, 0], [0.125, 0, 0.125], [0, 0.125, 0]]\nB = [0.5, 0, 0]",
        "[[template]]\nA = [0, 0.125, 0]\nB = [[0.5]]\nsteps = 8",
    ],
)
def test_a_program_may_be_typed_in_several_ways(text, tmp_path, random):
    picture = random.random((9, 9))
    (tmp_path / "mine.toml").write_bytes(text.encode())
    expected = image({"A": [0, 0.125, 0], "B": 0.5}, picture)
    assert (image(tmp_path / "mine.toml", picture) == expected).all()


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_shown_program_passes_the_check(name, cli, tmp_path):
    (tmp_path / "shown.toml").write_text(text := cli("template", "show", name).stdout)
    assert cli("template", "show", tmp_path / "shown.toml").stdout == text
    lines = cli("template", "check", tmp_path / "shown.toml").stdout.splitlines()
    assert len(lines) == text.count("[[template]]")


def test_a_fitted_template_cleans_another_picture(cli, tmp_path, photograph, random, psnr):
    cleans = photograph("camera")[100:228, 200:328], photograph("chelsea")
    noisy = [np.clip(random.normal(c, 25.5), 0, 255).astype(np.uint8) for c in cleans]
    for name, array in ("noisy", noisy[0]), ("clean", cleans[0]):
        Image.fromarray(array).save(tmp_path / f"{name}.png")
    pair, out = (tmp_path / "noisy.png", tmp_path / "clean.png"), tmp_path / "fitted.toml"
    figures = json.loads(cli("template", "fit", *pair, "--out", out, "--json").stdout)
    assert figures["psnr"] == pytest.approx(psnr(image(out, noisy[0]), cleans[0]))
    assert symbol(np.array(figures["program"]["template"][0]["A"])).real.max() < 1
    assert psnr(image(out, noisy[1]), cleans[1]) > psnr(noisy[1], cleans[1]) + 7


def test_fitting_recovers_a_wide_template(random, psnr):
    picture, b = random.random((40, 40)), np.ones((5, 5)) / 50
    wanted = (euler(2 * picture - 1, np.array([[0.3]]), b, 0.2, 0.5, 8) + 1) / 2
    assert psnr(image(fit_program(picture, wanted, radius=2), picture), wanted, 1) > 42


def test_a_fit_to_text_stays_stable_on_eight_switches(photograph, salted):
    clean = photograph("page")[10:74, 200:328] > 150
    noisy = salted(clean, values=(False, True))
    output = image(fit_program(noisy, clean, length=8), noisy, overrides={"network.length": 8})
    assert np.sum(output != clean) < 0.6 * np.sum(noisy != clean)


def test_the_example(capsys):
    psnr = runpy.run_path(str(Path(__file__).parents[4] / "examples/clean_my_picture.py"))["psnr"]
    assert min(psnr["gaussian"], psnr["fitted"]) > psnr["noisy"] + 4
    assert "[[template]]" in capsys.readouterr().out
