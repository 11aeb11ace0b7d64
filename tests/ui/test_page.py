"""How the page's listeners are put together."""

from collections import defaultdict


def test_the_browser_reacts_to_a_change_or_a_load_without_waiting_for_the_server(app):
    asks_server = defaultdict(list)
    for listener in app.page.config["dependencies"]:
        for component_id, event in listener["targets"]:
            if event in ("change", "load"):
                asks_server[component_id, event].append(listener["backend_fn"])

    mixed = {event: order for event, order in asks_server.items() if len(set(order)) == 2}
    assert mixed
    # Gradio runs them in this order, and waits for each.
    assert mixed == {event: sorted(order) for event, order in mixed.items()}
