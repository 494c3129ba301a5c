"""``geoclust assign``."""

from geoclust import io
from geoclust.cli import options, summary
from geoclust.cli.inputs import Inputs
from geoclust.cli.outputs import Outputs


@options.command
@options.files
@options.file("--centers", "stored", required=True, help="What 'cluster --centers' wrote.")
@options.required_metric
@options.metric_parameters
@options.selection(options.truth, options.sample_weight)
@options.dialect
@options.jobs
@options.out
@options.plot
@options.as_json
def assign(inputs: Inputs, stored: str, jobs: int | None, outputs: Outputs) -> None:
    """Give each point of a file its nearest stored centre.

    FILE is read as by 'geoclust cluster'. Columns are matched to the centres' by name.

    \b
    geoclust assign new.csv --centers centers.csv --metric ospa --param cutoff=1 \\
        --group scan --out labels.csv
    """
    outputs.check([*inputs.paths(), stored])
    centres = inputs.read_centres(stored)
    dataset = inputs.read_points(centres.coordinates)
    outcome = io.assign(dataset, inputs.metric, centres.points, jobs)
    outputs.write(outcome, inputs.metric)
    summary.show(outcome, outputs)
