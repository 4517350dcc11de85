"""The settings of every recipe that reads EEG, columns of features or sequences."""

from dataclasses import dataclass, replace
from typing import Annotated, Self

from msgspec import Meta

from affectra.data.pieces import FrontEnd, Inputs
from affectra.data.table import names_in
from affectra.eeg.electrodes import plain_name
from affectra.eeg.front_end import KINDS, Eeg, Form
from affectra.eeg.ready_made import Features, Sequences, column_named
from affectra.eeg.survey import surveyed
from affectra.errors import AffectraError, listed
from affectra.recipes.base import Recipe
from affectra.recipes.schedule import Names, Positive
from affectra.steps.base import Fitter
from affectra.steps.scaling import Compressor, Standardiser

SIGNALS = ("eeg", "features", "sequence")
Seconds = Annotated[float, Meta(ge=0.25, le=600)]


@dataclass(frozen=True, kw_only=True)
class Sensing(Recipe):
    channels: Names = ()
    """The electrodes to read. By default, all that every recording has."""
    sensors: Names = ()
    """Other channels to read with them, such as EOG or PPG."""
    kinds: Names = "entropy,relative,asymmetry,hjorth,statistics"
    """Of features, for the recipes that compute them."""
    window: Seconds | None = None
    """By default two seconds, or a row's length if that is less."""
    overlap: Annotated[float, Meta(ge=0, le=0.95)] = 0.5
    low: Annotated[float, Meta(ge=0)] = 0.5
    high: Positive | None = None
    """Of the band-pass, in Hz. By default 45, or as high as the slowest recording allows."""
    reject: Positive = Eeg.reject

    def settled(self, inputs: Inputs) -> Self:
        recipe = super().settled(inputs)
        if unknown := set(names_in(self.kinds)) - set(KINDS):
            raise AffectraError(f"kinds can't hold '{min(unknown)}'. Try {listed(KINDS)}.")
        if "eeg" not in inputs or (self.channels and self.window and self.high):
            return recipe
        survey = surveyed(inputs["eeg"])
        electrodes, rate, seconds = survey or (("Cz",), Eeg.rate, Eeg.window)
        return replace(
            recipe,
            channels=names_in(self.channels) or electrodes,
            window=self.window or min(max(int(seconds * 4 + 1e-3) / 4, 0.25), Eeg.window),
            high=self.high or min(Eeg.high, rate / 2),
        )

    def signal(self, inputs: Inputs, form: Form) -> FrontEnd:
        if "features" in inputs:
            return Features(self._features(next((c.names for c in inputs["features"] if c), ())))
        if "sequence" in inputs:
            return Sequences.for_cells(inputs["sequence"], changes=form != "samples")
        return self.eeg(form)

    def eeg(self, form: Form) -> Eeg:
        assert self.window
        assert self.high
        if not self.low < self.high:
            raise AffectraError(f"low, {self.low:g} Hz, must lie under high, {self.high:g} Hz.")
        rate = max(Eeg.rate, 64 * -(-self.high // 28))
        electrodes = [name if "-" in name else plain_name(name) for name in names_in(self.channels)]
        front_end = Eeg(
            *(electrodes, names_in(self.sensors), form, names_in(self.kinds), rate),
            *(self.window, self.window * (1 - self.overlap), self.low, self.high, self.reject),
        )
        if not front_end.columns:
            raise AffectraError(f"these electrodes give no features of the kinds '{self.kinds}'.")
        return front_end

    def scaling(self, modality: str) -> list[Fitter]:
        """Features from elsewhere are often powers, which span several decades."""
        has_tails = modality in ("features", "sequence") or "power" in names_in(self.kinds)
        return [Compressor.fitted, Standardiser.fitted] if has_tails else [Standardiser.fitted]

    def _features(self, names: tuple[str, ...]) -> tuple[str, ...]:
        if not (kept := set(map(plain_name, names_in(self.channels)))):
            return names
        electrodes = {name: set(column_named(name).electrodes) for name in names}
        if unknown := kept.difference(*electrodes.values()):
            raise AffectraError(f"no feature's name mentions the electrode {min(unknown)}.")
        return tuple(name for name in names if electrodes[name] <= kept)
