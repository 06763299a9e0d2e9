"""Run one part of a Monte Carlo study, or merge them all."""

from toruscast.simulation import StudyPart, merge_study, run_study_part
from toruscast_service.jobs.tasks import SimulationTask
from toruscast_workers.work import Commit, Work, only


def run(task: SimulationTask, work: Work) -> Commit:
    if work.step.is_part:
        return only(run_study_part(task.study, work.step.index, work.progress))
    parts = [StudyPart.model_validate_json(part) for part in work.finished_parts]
    return only(merge_study(task.study, parts))
