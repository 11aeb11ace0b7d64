"""Builds the Your data tab, and connects each of its events to a listener."""

import json
from collections.abc import Sequence
from functools import partial
from typing import Any

from physix.ui.controls.picker import enable_when_ready
from physix.ui.site import Action, Site
from physix.ui.tabs.your_data.examples import TYPED_BY_EXAMPLES
from physix.ui.tabs.your_data.layout import Layout
from physix.ui.tabs.your_data.loading import Loader, with_suggested_window, with_whole_run
from physix.ui.tabs.your_data.searching import Searcher
from physix.ui.wiring import in_browser


def your_data_tab(site: Site) -> None:
    layout = Layout(site)
    loader = Loader(layout)
    searcher = Searcher(site, layout, loader)
    file_options = layout.file_options
    fit_options = layout.fit_options

    site.keep(layout.pasted, *fit_options.boxes.values())
    enable_when_ready(
        site, [layout.find], layout.why_disabled, [layout.picker], unless=fit_options.equation
    )

    def on(triggers: Sequence[Any], action: Action, inputs: Sequence[Any] = ()) -> None:
        # Gradio's preprocessing would leave a copy of an upload behind, and would check a choice
        # against lists that it has not seen.
        site.on(triggers, action, inputs, preprocess=False, trigger_mode="multiple")

    # Loading data.
    on([layout.upload.upload], loader.load_upload, [layout.upload, fit_options.equation])
    on([layout.read_pasted.click], loader.load_pasted, [layout.pasted, fit_options.equation])
    for button, example in layout.examples.items():
        filled = fit_options.filled_with(example.typed)
        fill_boxes = f"() => {json.dumps(list(filled.values()))}"
        in_browser([button.click], fill_boxes, outputs=list(filled))
        on([button.click], partial(searcher.try_example, example), layout.picker.inputs)

    # Changing how it is read.
    use_suggested_window = partial(loader.choose, adjust=with_suggested_window)
    use_whole_run = partial(loader.choose, adjust=with_whole_run)
    on(file_options.triggers, loader.choose, file_options.inputs)
    on([file_options.suggested.click], use_suggested_window, file_options.inputs)
    on([file_options.whole.click], use_whole_run, file_options.inputs)

    # Searching.
    find_triggers = [layout.find.click, *(box.submit for box in fit_options.texts)]
    find_inputs = [*file_options.inputs, *fit_options.boxes.values(), *layout.picker.inputs]
    on(find_triggers, searcher.find, find_inputs)
    on([fit_options.law.input], searcher.fit_named_law, [*find_inputs, fit_options.law])
    on([fit_options.field.input], searcher.change_field, list(fit_options.boxes.values()))
    on([layout.stop.click], searcher.stop)

    # In the browser: scroll to what is new, and clear what an example typed, which is of no use
    # for a visitor's own file.
    load_triggers = [layout.upload.upload, layout.read_pasted.click]
    in_browser(load_triggers, "() => physix.bringUp('file-read')")
    example_texts = json.dumps(TYPED_BY_EXAMPLES)
    clear = f"(...texts) => texts.map((text) => ({example_texts}.includes(text) ? '' : text))"
    in_browser(load_triggers, clear, fit_options.texts, fit_options.texts)
    example_triggers = [button.click for button in layout.examples]
    search_triggers = [*find_triggers, *example_triggers, fit_options.law.input]
    in_browser(search_triggers, "() => physix.bringUp('finding')")
