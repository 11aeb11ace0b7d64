"""The Your data tab and the /discover endpoint."""

from physix.ui.your_data.endpoint import add_discover
from physix.ui.your_data.tab import your_data_tab

__all__ = ["add_discover", "your_data_tab"]
