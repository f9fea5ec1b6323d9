"""The two ways in which a request fails through no fault of the program."""


class InputError(ValueError):
    """Bad input. The message names the file, the place and the remedy; commands exit with 2."""


class NoAnswerError(RuntimeError):
    """The input is well formed, but the data cannot answer; commands exit with 3."""
