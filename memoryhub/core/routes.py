from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import BaseModel, Field

from memoryhub.core import jobs
from memoryhub.core.actors import Actor
from memoryhub.core.operations import operation


class Job(BaseModel):
    model_config = {"from_attributes": True}

    id: UUID
    kind: str
    status: Literal["pending", "running", "done", "failed"]
    error: str | None = Field(description="Why the job, or its latest try, failed.")
    attempts: int
    created_at: datetime
    finished_at: datetime | None


@operation("GET /jobs/{id}")
def get_job(actor: Actor, id: UUID) -> Job:
    """See how far a job has got. Finished jobs are kept for a week."""
    return _job(jobs.get(actor, id))


@operation("POST /jobs/{id}/retry")
def retry_job(actor: Actor, id: UUID) -> Job:
    """Run a failed job again."""
    return _job(jobs.retry(actor, id))


def _job(row: object) -> Job:
    job = Job.model_validate(row)
    return job.model_copy(update={"error": job.error or None})
