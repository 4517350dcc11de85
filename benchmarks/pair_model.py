"""Rebuild the bundled model `speech+text` from its two members: python -m benchmarks.pair_model

Nothing is learned. It takes the geometric mean of their calibrated probabilities.
"""

import msgspec

import affectra
from affectra.evaluation.blending import Blend
from affectra.evaluation.calibration import Calibration
from affectra.runtime.bundle import BUNDLED, Part
from affectra.runtime.loading import FUSION, Fusion

_NEVER = -30.0


def main() -> None:
    text, speech = (affectra.load(name).manifest for name in ("text", "speech"))
    words, voice = (1 / member.calibration.temperature for member in (text, speech))
    even = [0.0] * len(text.labels)
    unheard = [0.0 if label in speech.labels else _NEVER for label in text.labels]
    blend = Blend(
        weights=[[0, 0, 0], [words, 0, 0], [0, voice, 0], [words / 2, voice / 2, 0]],
        biases=[even, even, unheard, even],
    )
    msgspec.structs.replace(
        text,
        calibration=Calibration(),
        front_end=Part(FUSION, msgspec.to_builtins(Fusion(["text", "speech"], blend, {}))),
        files=("speech", "text"),
        recipe=Part("geometric mean", {}),
        training_data={},
        export={},
        scores={},
    ).write(BUNDLED["speech+text"])


if __name__ == "__main__":
    main()
