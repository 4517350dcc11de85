"""The front end for video: a few frames, evenly spread, in an image encoder's form."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from affectra.arrays import Floats
from affectra.data.pieces import OK, Pieces
from affectra.data.recordings import AFTER_THE_END, UNREADABLE, Excerpt, Unusable, existing
from affectra.data.scanning import Scanner, Stretch
from affectra.errors import require_extra

NO_PICTURE = "no picture"
_MEAN, _DEVIATION = (
    np.array([0.485, 0.456, 0.406], np.float32),
    np.array([0.229, 0.224, 0.225], np.float32),
)  # ImageNet's.
_SECONDS_WORTH_A_SEEK = 2


@dataclass(frozen=True)
class Video(Scanner):
    """Each frame is a piece of one step: (1, 3, size, size)."""

    kind: ClassVar[str] = "video"
    modalities: ClassVar[tuple[str, ...]] = ("video",)

    frames: int = 8
    size: int = 224

    def stretches(self, excerpt: Excerpt, timeline: bool) -> Iterator[Stretch]:
        require_extra("media", "Reading video")
        import av

        from affectra.speech.containers import opened

        if not isinstance(excerpt.source, Path):
            raise Unusable(NO_PICTURE)
        try:
            with opened(existing(excerpt.source)) as container:
                spans, images = self._sampled(container, excerpt)
        except av.FFmpegError:
            raise Unusable(UNREADABLE) from None
        shown = [at for at in range(len(images)) if str(at) not in excerpt.hidden]
        if not shown:
            raise Unusable(NO_PICTURE)
        yield Stretch(
            [spans[at] for at in shown], Pieces.of([images[at] for at in shown], [OK] * len(shown))
        )

    def _sampled(self, container: Any, excerpt: Excerpt) -> tuple[list[Any], list[Floats]]:
        if not container.streams.video:
            raise Unusable(NO_PICTURE)
        stream = container.streams.video[0]
        origin = float((stream.start_time or 0) * stream.time_base)
        if container.duration:
            duration = container.duration / 1e6
        else:  # As in what a browser records.
            duration = max(float((p.pts or 0) * stream.time_base) for p in container.demux(stream))
            container.seek(0)
        if excerpt.start and excerpt.start >= duration:
            raise Unusable(AFTER_THE_END)
        edges = np.linspace(excerpt.start, min(excerpt.end, duration), self.frames + 1).tolist()
        spans, images, frame = list(pairwise(edges)), [], None
        frames = container.decode(stream)
        for start, end in spans:
            wanted = origin + (start + end) / 2
            if wanted - ((frame.time or 0) if frame else origin) > _SECONDS_WORTH_A_SEEK:
                container.seek(int(wanted / stream.time_base), stream=stream)
                frames = container.decode(stream)
            while not frame or (frame.time or 0) < wanted:
                if (following := next(frames, None)) is None:
                    break
                frame = following
            images += [self._image(frame)] if frame else []
        return spans[len(spans) - len(images) :], images

    def _image(self, frame: Any) -> Floats:
        """The middle square, upright."""
        scale = self.size / min(frame.width, frame.height)
        width, height = (
            max(round(side * scale), self.size) for side in (frame.width, frame.height)
        )
        pixels = frame.to_ndarray(width=width, height=height, format="rgb24", interpolation="AREA")
        top, left = (height - self.size) // 2, (width - self.size) // 2
        square = np.rot90(
            pixels[top : top + self.size, left : left + self.size], frame.rotation // 90
        )
        return np.asarray((square / np.float32(255) - _MEAN) / _DEVIATION).transpose(2, 0, 1)[None]
