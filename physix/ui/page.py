"""The page: a heading and its tabs."""

import gradio as gr

from physix.ui.api import add_api
from physix.ui.audit import audit_tab
from physix.ui.banner import keep_banners_live
from physix.ui.compare import compare_tab
from physix.ui.credentials import connect_credentials
from physix.ui.mirror import add_mirror
from physix.ui.play import PlayTab
from physix.ui.results import ResultsTab
from physix.ui.settings import follow_links
from physix.ui.site import Site, html
from physix.ui.watch import watch_tab
from physix.ui.your_data import add_discover, your_data_tab

HEADING = """
<header class="px-heading">
  <h1>Physi<span>X</span></h1>
  <p>A model sees a noisy trajectory, proposes the differential equation behind it, and refines it
  turn by turn. Every reward comes from simulating that equation: no model is ever the judge.</p>
</header>
"""


def build_page(site: Site) -> gr.Blocks:
    # Uploads are deleted once read. This sweeps up any that never were.
    with gr.Blocks(
        title="PhysiX", fill_width=True, analytics_enabled=False, delete_cache=(600, 3600)
    ) as page:
        html(HEADING)
        site.alert.render()
        with gr.Tabs(elem_classes="px-tabs", overflow_behavior="wrap") as tabs:
            with _tab("Watch", "watch"):
                watch = watch_tab(site)
            with _tab("Compare", "compare"):
                compare = compare_tab(site)
            with _tab("Play it yourself", "play"):
                play = PlayTab(site).settings
            with _tab("Your data", "your-data"):
                your_data_tab(site)
            with _tab("Results", "results") as results:
                ResultsTab(site, results)
            with _tab("Check a record", "audit"):
                audit_tab(site)

        site.on_load.append(("physix.keptTab", None, tabs))
        connect_credentials(site, page)
        keep_banners_live(site, page)
        add_mirror(site, page, first=follow_links(site, [watch, compare, play]))
        add_api(site)
        add_discover(site)
    return page


def _tab(title: str, name: str) -> gr.Tab:
    return gr.Tab(title, id=name, elem_id=name)
