"""Builds the page: its heading, its tabs, what they share, and the API's endpoints."""

import gradio as gr

from physix.ui.api.discover import add_discover
from physix.ui.api.runs import add_api
from physix.ui.controls.credentials import connect_credentials
from physix.ui.controls.server_banner import keep_banners_live
from physix.ui.controls.settings import follow_links
from physix.ui.page_sync import add_sync
from physix.ui.site import Site
from physix.ui.tabs.audit import audit_tab
from physix.ui.tabs.compare import compare_tab
from physix.ui.tabs.play import PlayTab
from physix.ui.tabs.results import ResultsTab
from physix.ui.tabs.watch import watch_tab
from physix.ui.tabs.your_data.tab import your_data_tab
from physix.ui.wiring import Script, html

HEADING = """
<header class="px-heading">
  <h1>Physi<span>X</span></h1>
  <p>Watch a language model do physics. It sees noisy measurements and proposes the equation behind
  them. A simulator checks each try, and no model is ever the judge.</p>
</header>
"""


def build_page(site: Site) -> gr.Blocks:
    with gr.Blocks(title="PhysiX", fill_width=True, analytics_enabled=False) as page:
        html(HEADING)
        site.alert.render()
        with gr.Tabs(elem_classes="px-tabs", overflow_behavior="wrap") as tabs:
            with _tab("Watch", "watch"):
                watch_settings = watch_tab(site)
            with _tab("Compare", "compare"):
                compare_settings = compare_tab(site)
            with _tab("Play it yourself", "play"):
                play_settings = PlayTab(site).settings
            with _tab("Your data", "your-data"):
                your_data_tab(site)
            with _tab("Results", "results") as results:
                ResultsTab(site, results)
            with _tab("Check a record", "audit"):
                audit_tab(site)

        site.on_load.append(Script("physix.keptTab", outputs=tabs))
        connect_credentials(site, page)
        follow_link = follow_links(site, [watch_settings, compare_settings, play_settings])
        add_sync(site, page, first=follow_link)
        # After the browser's own listeners, which would otherwise wait for the model server.
        keep_banners_live(site, page)
        add_api(site)
        add_discover(site)
    return page


def _tab(title: str, name: str) -> gr.Tab:
    return gr.Tab(title, id=name, elem_id=name)
