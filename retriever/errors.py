"""The one exception that stands for a problem the user can mend."""


class RetrieverError(Exception):
    """Bad input, a damaged index or a missing model. The message names the cause and, where it can, the mend."""
