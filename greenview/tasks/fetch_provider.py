"""The fetch stage for providers: find each point's capture, then download each capture once."""

import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from greenview.db import captures, jobs, providers
from greenview.db.captures import Facts, Image, NewCapture
from greenview.db.statements import chunks
from greenview.errors import (
    BlockedError,
    DatabaseUnavailableError,
    ThrottledError,
    UnavailableError,
)
from greenview.sources.contract import Capture, Snap, Wanted
from greenview.sources.registry import provider_named
from greenview.states import Rejection, Stage, State
from greenview.tasks.claim import Claim, Outcomes
from greenview.tasks.context import Context

# About three minutes of backing off.
MAX_WAITS = 8
# If no more than this is left of a job, the rest went through, so the provider is not down.
_STRAGGLER_SHARE = 0.01
_STRAGGLER_COUNT = 3
# This many failures, if they outnumber the answers, mean an outage and not bad luck.
_OUTAGE_FAILURES = 8

Request = TypeVar("Request", bound=Hashable)
Answer = TypeVar("Answer")


@dataclass
class _Replies(Generic[Request, Answer]):
    """A request that is in neither mapping was never sent."""

    answers: dict[Request, Answer] = field(default_factory=dict)
    failures: dict[Request, UnavailableError | BlockedError] = field(default_factory=dict)
    # What should hold up the whole stage, and not only the rows that met it.
    obstacle: UnavailableError | BlockedError | None = None


def locate(context: Context, claim: Claim) -> None:
    name = claim.settings.source
    provider, client = provider_named(name), context.client(name)
    with context.database.read() as connection:
        positions = providers.read_points(connection, claim.job.id, claim.rows)

    def search(group: tuple[int, ...]) -> list[Snap | Rejection]:
        return client.locate([positions[point] for point in group], Wanted.by(claim.settings))

    groups = map(tuple, chunks(positions, provider.points_per_search))
    replies = _ask_all(search, groups, provider.parallel_requests, context.stopping)
    found = {
        point: outcome
        for group, answer in replies.answers.items()
        for point, outcome in zip(group, answer, strict=True)
    }
    outcomes = Outcomes(finished=list(found))
    failures = {point: error for group, error in replies.failures.items() for point in group}
    _postpone(context, claim, failures, outcomes)

    chosen = {snap.capture.id: snap.capture for snap in found.values() if isinstance(snap, Snap)}
    with claim.recording(outcomes) as connection:
        captures.add_captures(connection, claim.job.id, [*map(_new_capture, chosen.values())])
        providers.settle_points(connection, claim.job.id, found)
    if replies.obstacle:
        raise replies.obstacle


def _new_capture(found: Capture) -> NewCapture:
    facts = Facts(*(getattr(found, name) for name in Facts._fields))
    images = [Image(shot.locator).with_camera(shot.camera) for shot in found.shots]
    return NewCapture(found.id, None, facts, images)


def download(context: Context, claim: Claim) -> None:
    name = claim.settings.source
    provider, client = provider_named(name), context.client(name)
    # Before paying for images that could not be kept.
    context.store.check_writable()
    with context.database.read() as connection:
        images = captures.read_images(connection, claim.rows)
    stored = _already_stored(context, name, images)
    missing = [
        [image.locator for image in its_images if image.locator not in stored]
        for its_images in images.values()
    ]
    allowed = _within_budget(context, claim, [locators for locators in missing if locators])

    def store(locator: str) -> str | Rejection:
        data = client.download(locator)
        return data if isinstance(data, Rejection) else context.store.put(data)

    replies = _ask_all(store, allowed, provider.parallel_requests, context.stopping)
    _keep_downloads(context, name, replies.answers)

    outcomes, hashed, failures = Outcomes(), {}, {}
    answers = stored | replies.answers
    for capture_id, its_images in images.items():
        hashes = [answers.get(image.locator) for image in its_images]
        if refused := [answer for answer in hashes if isinstance(answer, Rejection)]:
            outcomes.rejected[capture_id] = refused[0]
        elif all(hashes):
            outcomes.advanced[capture_id] = Stage.DEDUPE
            hashed[capture_id] = [
                _downloaded(claim, i, str(answers[i.locator])) for i in its_images
            ]
        elif failed := [i.locator for i in its_images if i.locator in replies.failures]:
            failures[capture_id] = replies.failures[failed[0]]
    _postpone(context, claim, failures, outcomes)

    with claim.recording(outcomes) as connection:
        captures.write_images(connection, hashed)
        # Ids get retired. A point that is offered the same capture again ends there.
        gone = [key for key, why in outcomes.rejected.items() if why.state is State.UNREADABLE]
        providers.reopen_points_of(connection, claim.job.id, gone)
        unsent = len(allowed) - len(replies.answers) - len(replies.failures)
        providers.refund_images(connection, claim.job.id, unsent)
    if replies.obstacle:
        raise replies.obstacle
    if any(missing) and not allowed:
        raise BlockedError(
            f"The job has reached its cap of {claim.job.max_images:,} images. To go on, raise it: "
            "`greenview resume NAME --max-images N`."
        )


def _downloaded(claim: Claim, image: Image, sha256: str) -> Image:
    if projection := claim.settings.projection:
        image = image._replace(projection=projection, guessed=False)
    return image._replace(sha256=sha256)


def _already_stored(
    context: Context, provider: str, images: Mapping[int, Sequence[Image]]
) -> dict[str, str]:
    locators = [image.locator for its_images in images.values() for image in its_images]
    with context.database.read() as connection:
        recorded = providers.read_downloads(connection, provider, locators)
    intact: dict[str, str] = {}
    for some in chunks(recorded, 16):
        contents = context.store.get_many([recorded[locator] for locator in some])
        intact |= {key: recorded[key] for key, data in zip(some, contents, strict=True) if data}
    return intact


def _within_budget(context: Context, claim: Claim, wanted: Sequence[Sequence[str]]) -> list[str]:
    """Reserve whole captures' images before any is requested. A crash leaves them counted."""
    with context.database.write() as connection:
        count = providers.reserve_images(connection, claim.job.id, [*map(len, wanted)])
    return [locator for locators in wanted[:count] for locator in locators]


def _keep_downloads(
    context: Context, provider: str, answers: Mapping[str, str | Rejection]
) -> None:
    """What was paid for is recorded even if the claim has gone stale or the server restarts."""
    hashes = {locator: answer for locator, answer in answers.items() if isinstance(answer, str)}
    for last in (False, True):
        try:
            with context.database.write() as connection:
                providers.add_downloads(connection, provider, hashes)
        except DatabaseUnavailableError:
            if last:
                raise
        else:
            break


def _postpone(
    context: Context, claim: Claim, failures: Mapping[int, Exception], outcomes: Outcomes
) -> None:
    """Rows wait out any outage. Only a few that fail while the rest of the job passes give up."""
    waiting = [key for key, error in failures.items() if not isinstance(error, BlockedError)]
    at_fault = (key for key in waiting if not isinstance(failures[key], ThrottledError))
    spent = [key for key in at_fault if claim.rows[key].waits >= MAX_WAITS]
    if spent:
        with context.database.read() as connection:
            left, total = jobs.left_of_stage(connection, claim.job.id, claim.stage)
        if left < total and left <= max(_STRAGGLER_COUNT, total * _STRAGGLER_SHARE):
            outcomes.rejected |= {key: Rejection(State.FAILED, str(failures[key])) for key in spent}
    outcomes.postponed = {key: None for key in waiting if key not in outcomes.rejected}


def _ask_all(
    ask: Callable[[Request], Answer],
    requests: Iterable[Request],
    threads: int,
    stopping: threading.Event,
) -> _Replies[Request, Answer]:
    replies: _Replies[Request, Answer] = _Replies()

    def attempt(request: Request) -> None:
        if replies.obstacle or stopping.is_set():
            return
        try:
            replies.answers[request] = ask(request)
        except BlockedError as error:
            replies.failures[request] = replies.obstacle = error
        except UnavailableError as error:
            replies.failures[request] = error
            down = len(replies.failures) >= max(_OUTAGE_FAILURES, len(replies.answers))
            if down or error.retry_after_s is not None:
                replies.obstacle = replies.obstacle or error

    with ThreadPoolExecutor(threads) as pool:
        for future in [pool.submit(attempt, request) for request in requests]:
            future.result()
    if not replies.answers:
        replies.obstacle = replies.obstacle or next(iter(replies.failures.values()), None)
    return replies
