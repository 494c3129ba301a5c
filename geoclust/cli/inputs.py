"""What a command reads: files of points, and the metric that says what kind they are."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from geoclust import io
from geoclust.inputs.names import Names


@dataclass
class Inputs:
    """The options that describe the points. Nothing is opened until it is asked for."""

    name: str
    """The metric's name."""
    parameters: dict[str, Any]
    selection: io.Selection
    dialect: io.Dialect
    files: tuple[str, ...] = ()

    @cached_property
    def sources(self) -> list[Any]:
        """The files of points, with patterns expanded."""
        return io.find_files(self.files)

    @cached_property
    def metric(self) -> Any:
        """The metric, with the files that its parameters name read in."""
        return io.open_metric(
            self.name, self.parameters, self.sources, self.selection, self.dialect
        )

    def paths(self) -> list[Any]:
        """Return every file that is read, which no result may replace."""
        return [*self.sources, *io.named_files(self.parameters)]

    def read_points(self, preferred: Names = ()) -> "io.Dataset":
        """Return the points, with coordinates named like ``preferred`` in that order."""
        selection = replace(self.selection, preferred=preferred)
        return io.read_points(self.sources, self.metric, selection, self.dialect)

    def read_centres(self, source: str, preferred: Names = ()) -> "io.Dataset":
        """Return the centres in a file, ordered as by `read_points`."""
        selection = replace(self.selection, preferred=preferred)
        return io.read_centres(source, self.metric, selection, self.dialect)
