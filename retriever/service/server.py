"""Listen on an address, and run the application there."""

import ipaddress
import logging
import re
import socket
from contextlib import closing
from pathlib import Path

import uvicorn

from retriever.datasets.decision_log import DecisionLog
from retriever.engine.engine import Engine
from retriever.engine.options import QueryOptions
from retriever.errors import RetrieverError
from retriever.service.app import make_app
from retriever.service.session import ReviewSession, SavedIndex

logger = logging.getLogger(__name__)

_SHORTEST_TOKEN = 16


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """Check the address and the token, and bind a socket.

    Call this before opening the index, so that a refusal comes at once.
    """
    if token is not None and not re.fullmatch(rf"[!-~]{{{_SHORTEST_TOKEN},}}", token):
        raise RetrieverError(f"The token must be at least {_SHORTEST_TOKEN} ASCII characters, with no spaces.")
    try:
        address = ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        raise RetrieverError(f"--host must be an IP address of this machine, such as 0.0.0.0, not {host!r}.") from None
    if not address.is_loopback and token is None:
        raise RetrieverError(f"Other machines can reach {host}, so it needs --token or RETRIEVER_TOKEN.")
    try:
        family = socket.AF_INET6 if address.version == 6 else socket.AF_INET
        bound = socket.create_server((str(address), port), family=family)
    except OSError as error:
        raise RetrieverError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port.") from error
    # asyncio leaves this off for a socket that it did not make, and each answer would wait 40 ms.
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


def serve(
    engine: Engine,
    saved: SavedIndex | None,
    decisions: Path,
    bound: socket.socket,
    token: str | None,
    options: QueryOptions,
) -> None:
    """Serve on a socket from `listen` until the process is stopped."""
    host, port = bound.getsockname()[:2]
    with (
        closing(DecisionLog(decisions, create=True)) as log,
        closing(ReviewSession(engine, saved, log, options)) as session,
    ):
        # There is no access log, since a search's address holds its text.
        config = uvicorn.Config(make_app(session, token), log_level="warning", access_log=False, server_header=False)
        shown_host = f"[{host}]" if ":" in host else host
        logger.info("Decisions go to %s. Serving on http://%s:%d", decisions, shown_host, port)
        uvicorn.Server(config).run([bound])
