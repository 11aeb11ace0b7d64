import re
import threading

from playwright.sync_api import expect

from physix import Episode
from physix.episode import write_reply
from tests.browser.steps import button, expect_phase, press
from tests.support.app import WRONG, right
from tests.support.endpoint import when


def test_the_ghost_drifts_or_locks_on_and_the_scene_can_be_frozen_and_scrubbed(app, visit):
    improved = threading.Event()
    app.server.script(WRONG, when(improved, right()))
    page = visit("?seed=1", reduced_motion="no-preference")
    press(page, "Run")
    scene = page.locator("px-scene:visible")
    scene.scroll_into_view_if_needed()
    expect(scene.get_by_role("img")).to_have_accessible_name(re.compile("^A block on a spring"))
    expect(scene).to_contain_text("turn 1: adrift")

    press(scene, "Freeze the scene")
    time = scene.get_by_label("Time in the scene")
    block = scene.locator("[part~=real] rect")
    time.fill("0")
    at_the_start = block.get_attribute("x")
    time.fill("0.5")
    expect(block).not_to_have_attribute("x", at_the_start)
    improved.set()
    expect(scene).to_contain_text("turn 2: locked on")
    expect(time).to_have_value("0.5")
    press(scene, "Play the scene")
    expect(time).not_to_have_value("0.5")


def test_with_reduced_motion_each_new_experiment_is_shown_still_and_blind_names_nothing(app, visit):
    episode = Episode("simple_pendulum", seed=1, rules="experiment", blind=True)
    start = {name: high for name, (_, high) in episode.observation.allowed.items()}
    law = "u1' = u2; u2' = -k*u1"
    app.server.script(write_reply(law, {}, experiment=start), write_reply(law, {}, final=True))
    page = visit("?system=simple_pendulum&seed=1&rules=experiment&blind=1")
    press(page, "Run")
    expect_phase(page, "done")
    scene = page.locator("px-scene:visible")
    expect(button(scene, "Experiment 2")).to_have_attribute("aria-pressed", "true")
    expect(button(scene, "Play the scene")).to_be_visible()
    expect(scene.get_by_label("Time in the scene")).to_have_value("1")
    expect(scene.get_by_role("img")).to_have_accessible_name(re.compile("^A point in phase space"))
    markup = scene.evaluate("scene => scene.outerHTML + scene.shadowRoot.innerHTML")
    assert not re.search("pendulum|theta", markup)

    trail = scene.locator("[part~=real] polyline")
    wide = trail.bounding_box()["width"]
    press(scene, "Experiment 1")
    assert trail.bounding_box()["width"] < wide / 2
