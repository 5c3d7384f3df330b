"""Colours that stay apart for colour-blind readers."""

from collections.abc import Sequence

from treegen.emit.svg.canvas import INK, WHITE

CLASS_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442")
"""Okabe and Ito's palette."""

GREY, DARK_GREY = "#c4c9cf", "#7d8590"

LOW_TO_HIGH = (
    *("#440154", "#482475", "#414487", "#355f8d", "#2a788e"),
    *("#21918c", "#22a884", "#44bf70", "#7ad151", "#bddf26"),
)
"""Samples of viridis, whose lightness rises evenly. Its yellow end is too faint for a line."""

NEGATIVE_TO_POSITIVE = ("#0072b2", "#6aaad2", GREY, "#e8a956", "#d55e00")


def along(scale: Sequence[str], position: float) -> str:
    """The colour at `position`, from 0 to 1."""
    steps = min(max(position, 0.0), 1.0) * (len(scale) - 1)
    step = min(int(steps), len(scale) - 2)
    pairs = zip(_channels(scale[step]), _channels(scale[step + 1]), strict=True)
    return "#" + bytes(round(a + (b - a) * (steps - step)) for a, b in pairs).hex()


def ink_on(colour: str) -> str:
    """Dark or white, whichever reads better."""
    red, green, blue = ((channel / 255) ** 2.2 for channel in _channels(colour))
    return INK if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.26 else WHITE


def _channels(colour: str) -> bytes:
    return bytes.fromhex(colour[1:])
