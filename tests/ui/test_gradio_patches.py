"""Each test shows what a patch changes in Gradio. When one fails, drop the patch."""

import asyncio
import inspect
import io

import gradio as gr
import pytest
from gradio import mcp, queueing, state_holder

from physix.ui.gradio_patches import SeparateUpload


def add(first: int = 1, second: int = 2) -> int:
    """Add.

    Args:
        first: A number.
        second: Another.
    """
    return first + second


@pytest.fixture
def page():
    with gr.Blocks() as page:
        gr.api(add)
    return page


def test_gradio_still_numbers_the_arguments(page):
    assert [box.label for box in page.fns[0].inputs] == ["1st", "2nd"]


def test_gradio_still_wants_every_argument(page):
    with pytest.raises(ValueError, match="enough input values"):
        asyncio.run(page.preprocess_data(page.fns[0], [5], None))


def test_gradio_still_makes_a_tool_of_every_endpoint(page):
    assert [*mcp.GradioMCPServer(page).tool_to_endpoint.values()] == ["/add"]


def test_gradio_still_only_marks_the_job_of_a_caller_who_left():
    source = inspect.getsource(queueing.Queue.clean_events)
    assert "alive = False" in source
    assert ".cancel(" not in source


def test_gradio_still_tabulates_its_calls(page):
    assert page.queue()._queue.ANAYLTICS_CACHE_FREQUENCY is not None


def test_gradio_still_describes_every_component_for_each_session():
    with gr.Blocks() as page:
        box = gr.Textbox()
    assert box._id in state_holder.SessionState(page).config_values


def test_gradio_still_quotes_the_arguments_that_it_refuses(page):
    with pytest.raises(ValueError, match="hf_secret"):
        asyncio.run(page.preprocess_data(page.fns[0], ["hf_secret"], None))


def test_gradio_still_gives_equal_uploads_one_folder():
    a, b = (SeparateUpload.__base__(io.BytesIO()).sha.hexdigest() for _ in range(2))
    assert a == b
