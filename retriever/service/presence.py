"""Who is looking at which text, so that reviewers need not work on the same one."""

import threading
import time
from typing import Any

from retriever.service.schemas import Pulse

# A tab reports every few seconds while it is visible.
_SECONDS_KEPT = 8


class Presence:
    """The latest pulse of each browser tab. It is only a hint: the log is what keeps decisions apart."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tabs: dict[str, tuple[float, str, Pulse]] = {}

    def others(self, file_id: str, pulse: Pulse) -> list[dict[str, Any]]:
        """Note where a tab is, and list where the other reviewers of this file are."""
        now = time.monotonic()
        with self._lock:
            self._tabs = {tab: seen for tab, seen in self._tabs.items() if now - seen[0] < _SECONDS_KEPT}
            self._tabs[pulse.tab] = now, file_id, pulse
            here = [other for _, file, other in self._tabs.values() if file == file_id]
        return [other.model_dump(exclude={"tab"}) for other in here if other.reviewer not in ("", pulse.reviewer)]
