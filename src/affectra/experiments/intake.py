"""From what a user gives to the examples that a recipe or a model reads."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from affectra.data.examples import Examples, read_examples
from affectra.data.features import with_features_chosen
from affectra.data.modalities import has_modality, modalities_of
from affectra.data.readers import Source
from affectra.data.sources import labelled_source
from affectra.data.table import Layout, Table
from affectra.eeg.events import labelled_by_annotations
from affectra.experiments.transcription import transcribed
from affectra.runtime.model import Model


@dataclass(frozen=True)
class Intake:
    table: Table
    modalities: list[str]

    @classmethod
    def of(cls, source: Source, layout: Layout, transcribe: bool | str = False) -> Self:
        """With no label column, recordings of EEG give their annotations."""
        table = labelled_source(source, layout)
        if transcribe:
            table = transcribed(table, transcribe)
        modalities = modalities_of(table)
        if "eeg" in modalities and not table.layout.target and table.find("label") is None:
            table = labelled_by_annotations(table)
        return cls(table, modalities)

    def examples(self, wanted: Collection[str]) -> Examples:
        read = [modality for modality in self.modalities if modality in wanted]
        return read_examples(
            with_features_chosen(self.table) if "features" in read else self.table, read
        )

    def examples_for(self, model: Model) -> Examples:
        table = model.scorer.viewing(self.table)
        present = [modality for modality in model.modalities if has_modality(table, modality)]
        return read_examples(table, present or model.modalities)
