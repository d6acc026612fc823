"""A load's steps as the events of OpenLineage's own client."""

import logging
import os
from contextlib import AbstractContextManager, closing, suppress
from importlib.metadata import version
from typing import cast

from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState
from openlineage.client.facet_v2 import (
    DatasetFacet,
    RunFacet,
    dataset_version_dataset,
    error_message_run,
    job_type_job,
    output_statistics_output_dataset,
    parent_run,
)
from openlineage.client.uuid import generate_new_uuid

from ...pinning.gate.results import FeedResult, PinResult
from .loads import Load, Step, without_values

_PRODUCER = f"urn:ontopin:{version('ontopin')}"

# Or Python would print the client's warnings, which may quote a setting, on standard error.
logging.getLogger("openlineage").addHandler(logging.NullHandler())


class Events:
    """The events of one run."""

    def __init__(self, load: Load) -> None:
        self._load = load
        self._run_id = str(generate_new_uuid())

    def client(self) -> AbstractContextManager[OpenLineageClient]:
        return closing(OpenLineageClient())

    def of(self, step: Step) -> RunEvent:
        load, outcome = self._load, step.outcome
        facets, output = _parent_facet(), OutputDataset(*load.output)
        if isinstance(outcome, PinResult):
            state, output = RunState.COMPLETE, _written(load, outcome)
            facets["ontopin_result"] = _counts(outcome)
        elif outcome:
            state = RunState.FAIL if isinstance(outcome, Exception) else RunState.ABORT
            facets["errorMessage"] = error_message_run.ErrorMessageRunFacet(
                without_values(outcome), "PYTHON"
            )
        else:
            state = RunState.START
        kind = job_type_job.JobTypeJobFacet("BATCH", "ONTOPIN", "JOB")
        return RunEvent(
            eventType=state,
            eventTime=step.time.isoformat(),
            producer=_PRODUCER,
            run=Run(self._run_id, facets),
            job=Job(
                os.environ.get("OPENLINEAGE_NAMESPACE") or "default", load.job, {"jobType": kind}
            ),
            inputs=[InputDataset(*each) for each in load.inputs],
            outputs=[output],
        )


def _counts(result: PinResult) -> RunFacet:
    numbers = {name: value for name, value in result if isinstance(value, int)}
    return cast(RunFacet, RunFacet().with_additional_properties(**numbers))


def _written(load: Load, result: PinResult) -> OutputDataset:
    rows = result.created + result.updated + (result.ended if isinstance(result, FeedResult) else 0)
    statistics = output_statistics_output_dataset.OutputStatisticsOutputDatasetFacet(rows)
    commit = dataset_version_dataset.DatasetVersionDatasetFacet(str(result.commit))
    facets: dict[str, DatasetFacet] = {"version": commit} if result.commit else {}
    return OutputDataset(*load.output, facets=facets, outputFacets={"outputStatistics": statistics})


def _parent_facet() -> dict[str, RunFacet]:
    """An orchestrator names its task as `namespace/job/run id`. The namespace may have slashes."""
    with suppress(ValueError):
        namespace, job, run_id = os.environ.get("OPENLINEAGE_PARENT_ID", "").rsplit("/", 2)
        parent = parent_run.Run(run_id), parent_run.Job(namespace, job)
        return {"parent": parent_run.ParentRunFacet(*parent)}
    return {}
