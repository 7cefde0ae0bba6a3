"""The `SEQUANT_*` variables that set a run's options."""

import os

from earnest.config.layers import Layer, layer_of
from earnest.config.problems import refuse
from earnest.config.validation import fields_of, from_text
from earnest.core.options import Options

_OPTIONS = {
    "SEQUANT_QUALITY_LOOP": "quality_loop",
    "SEQUANT_TESTGEN": "testgen",
    "SEQUANT_SECURITY_REVIEW": "security_review",
    "SEQUANT_MAX_ITERATIONS": "max_iterations",
    "SEQUANT_AUTO_WAIT_MINUTES": "auto_wait",
}


def option_layers() -> list[Layer]:
    """One for each that is set and not empty. A bad value is refused under the variable's name."""
    layers = [
        layer_of({"run": {option: from_text(text, fields_of(Options)[option].type)}}, variable)
        for variable, option in _OPTIONS.items()
        if (text := os.environ.get(variable, "").strip())
    ]
    refuse([problem for layer in layers for problem in layer.problems])
    return layers
