"""Front ends for recordings, which read a stretch at a time, so that length costs no memory."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import ClassVar, Generic, NamedTuple, TypeVar

from affectra.data.pieces import OK, Inputs, Pieces, Stateless
from affectra.data.recordings import Excerpt, Unusable
from affectra.threads import in_threads

NO_RECORDING = "no recording"

T = TypeVar("T")
Span = tuple[float, float]
"""A start and an end, in seconds from the start of the file."""


class Stretch(NamedTuple):
    """Some consecutive segments or windows of one recording."""

    spans: list[Span]
    pieces: Pieces
    """With a row for each span, and at most one piece for each row."""


@dataclass
class Scan(Generic[T]):
    """What became of one recording."""

    results: list[T] = field(default_factory=list)
    """One for each stretch."""
    spans: list[Span] = field(default_factory=list)
    span_status: list[str] = field(default_factory=list)
    failure: str = ""
    """Why reading stopped early, if it did."""

    @property
    def status(self) -> str:
        """Of the recording as a whole."""
        if self.failure or OK in self.span_status:
            return self.failure or OK
        return Counter(self.span_status).most_common(1)[0][0]


class Scanner(Stateless):
    modalities: ClassVar[tuple[str, ...]]
    windowed: ClassVar[bool] = False
    """Whether pieces are windows of one length, each of which is an example in its own right."""

    def stretches(self, excerpt: Excerpt, timeline: bool) -> Iterator[Stretch]:
        """Yield at least one span, or raise `Unusable`."""
        raise NotImplementedError

    def scan(
        self, excerpt: Excerpt | None, work: Callable[[Pieces], T], timeline: bool = False
    ) -> Scan[T]:
        """Keep only what `work` makes of each stretch."""
        if excerpt is None:
            return Scan(failure=NO_RECORDING)
        scan = Scan[T]()
        try:
            for spans, pieces in self.stretches(excerpt, timeline):
                scan.results.append(work(pieces))
                scan.spans += spans
                scan.span_status += pieces.status
        except Unusable as cause:
            scan.failure = str(cause)
        return scan

    def parts(self, excerpt: Excerpt) -> Iterator[Excerpt]:
        """The timeline's spans, each as an excerpt of its own. It may raise `Unusable`."""
        for spans, _ in self.stretches(excerpt, timeline=True):
            yield from (replace(excerpt, start=start, end=end) for start, end in spans)

    def whole(self, excerpt: Excerpt | None) -> Pieces:
        """All the pieces of one recording, as one row."""
        scan = self.scan(excerpt, lambda pieces: pieces)
        return Pieces.joined(scan.results if scan.status == OK else []).as_one_row(scan.status)

    def prepare(self, inputs: Inputs) -> Pieces:
        return Pieces.joined(list(in_threads(self.whole, inputs[self.modalities[0]])))


def is_windowed(front_end: object) -> bool:
    return isinstance(front_end, Scanner) and front_end.windowed
