"""The Celery application. The database is the list of work, so a lost message costs only time."""

from celery import Celery
from kombu.transport.redis import Channel

from greenview import environment
from greenview.db.work import Batch
from greenview.states import QUEUE_OF, Stage


def task_name(stage: Stage) -> str:
    return f"greenview.{stage}"


def make_app() -> Celery:
    # The coordinator sends again whatever stays unclaimed, so Kombu need not put back the messages
    # that a worker holds. Its attempt to do so ends the worker if Redis has just gone away.
    Channel.do_restore = False
    app = Celery("greenview")
    app.conf.update(
        broker_url=environment.broker_url(),
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # Without timeouts, a Redis that vanishes leaves a publisher waiting for ever.
        broker_transport_options={
            "socket_timeout": 10,
            "socket_connect_timeout": 5,
            "socket_keepalive": True,
            "ack_emulation": False,
        },
        accept_content=["json"],
        task_ignore_result=True,
        # Claims bring a dead worker's rows back within seconds and count its tries. Late
        # acknowledgement would be slower, and would loop for ever on a picture that crashes.
        task_acks_late=False,
        task_publish_retry=False,
        worker_prefetch_multiplier=1,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_send_task_events=True,
        worker_proc_alive_timeout=60,
    )
    return app


def send(app: Celery, batch: Batch, job_name: str) -> None:
    """Publish ids and nothing else. Flower shows the description in place of the arguments."""
    count = len(batch.subjects)
    things = f"{count} {'point' if batch.stage is Stage.LOCATE else 'capture'}{'s' * (count > 1)}"
    app.send_task(
        task_name(batch.stage),
        args=(batch.job_id, batch.subjects),
        argsrepr=job_name if batch.stage is Stage.AGGREGATE else f"{job_name}: {things}",
        queue=QUEUE_OF[batch.stage],
    )
