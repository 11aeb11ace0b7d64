"""The Your data tab and the /discover endpoint."""

from physix.ui.your_data.endpoint import add_discover
from physix.ui.your_data.tab import YourDataTab

__all__ = ["YourDataTab", "add_discover"]
