"""The fetch stage for providers: find each point's capture, then download each capture once."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import batched

from sqlalchemy import Connection

from greenview.db import captures, jobs, lost, providers, summaries
from greenview.db.captures import Facts, Image, NewCapture
from greenview.db.providers import Download
from greenview.errors import BlockedError, DatabaseUnavailableError, UnavailableError
from greenview.sources.contract import Capture, Describer, Snap, Wanted
from greenview.sources.registry import provider_named
from greenview.states import Rejection, Stage, State
from greenview.tasks.asking import MAX_WAITS, OUTAGE_FAILURES, Asking
from greenview.tasks.claim import Claim, Outcomes
from greenview.tasks.context import Context

# How often a job looks whether another has finished a download that it needs too.
_SHARED_WAIT_S = 0.5


def locate(context: Context, claim: Claim) -> None:
    name, job_id = claim.settings.source, claim.job.id
    provider, client = provider_named(name), context.client(name)
    with context.database.read() as connection:
        positions, again = providers.read_points(connection, job_id, claim.rows)
        lost_keys = lost.lost_keys(connection, job_id) if again else frozenset()
    wanted = Wanted.by(claim.settings)

    def search(group: tuple[int, ...]) -> list[Snap | Rejection]:
        its_wish = replace(wanted, lost=lost_keys) if group[0] in again else wanted
        return client.locate([positions[point] for point in group], its_wish)

    def others_served() -> bool:
        with context.database.read() as connection:
            located = providers.located_point(connection, job_id)
        with suppress(UnavailableError):
            return located is not None and bool(client.locate([located], wanted))
        return False

    asking = Asking(search, provider.parallel_requests, context.stopping)
    # A point first takes its best capture even if that is lost, so that `retry` can find it.
    kinds = [point for point in positions if point not in again], sorted(again)
    asking.send(some for kind in kinds for some in batched(kind, provider.points_per_search))
    outcomes = Outcomes()
    # A search by area is not about one point, so its failure is never that point's fault.
    if provider.points_per_search == 1:
        spent = [group for group in asking.failures if claim.rows[group[0]].waits >= MAX_WAITS]
        for group in asking.failing_alone(spent, others_served):
            outcomes.rejected[group[0]] = Rejection(State.FAILED, str(asking.failures.pop(group)))
    found = {
        point: outcome
        for group, answer in asking.answers.items()
        for point, outcome in zip(group, answer, strict=True)
    }
    outcomes.finished = list(found)
    outcomes.postponed = {point: None for group in asking.failures for point in group}

    chosen = {point: snap.capture for point, snap in found.items() if isinstance(snap, Snap)}
    with claim.recording(outcomes) as connection:
        new = {capture.id: capture for capture in chosen.values()}
        captures.add_captures(connection, job_id, [*map(_new_capture, new.values())])
        providers.settle_points(connection, job_id, found)
        last_resorts = {p: c.id for p, c in chosen.items() if p in again and c.id in lost_keys}
        lost.note_last_resorts(connection, job_id, last_resorts)
    if asking.obstacle:
        raise asking.obstacle


def _new_capture(found: Capture) -> NewCapture:
    facts = Facts(*(getattr(found, name) for name in Facts._fields))
    images = [Image(shot.locator).with_camera(shot.camera) for shot in found.shots]
    return NewCapture(found.id, None, facts, images)


def download(context: Context, claim: Claim) -> None:
    # Before paying for images that could not be kept.
    context.store.check_writable()
    _Download(context, claim).run()


def settle_losses(connection: Connection, provider: str, job_id: int) -> None:
    """Act on what is known only once a job's work has run dry. That may give it more."""
    dropped = [lost.drop_unchosen(connection, job_id), lost.drop_placeholders(connection, job_id)]
    lost.forget_bad_downloads(connection, provider, job_id)
    lost.look_further(connection, job_id)
    if any(dropped):
        jobs.note_progress(connection, job_id, 0)


class _Download:
    """One batch of captures."""

    def __init__(self, context: Context, claim: Claim) -> None:
        self._context, self._claim, self._name = context, claim, claim.settings.source
        self._provider, self._client = provider_named(self._name), context.client(self._name)
        self._asking = Asking(self._store, self._provider.parallel_requests, context.stopping)
        self._capped, self._unsent = False, 0
        self._undescribed: dict[str, str] = {}
        with context.database.read() as connection:
            self._images = captures.read_images(connection, claim.rows)
        self._capture_of = {i.locator: key for key, its in self._images.items() for i in its}

    def run(self) -> None:
        claim, asking = self._claim, self._asking
        with self._context.database.write() as connection:
            # First, so that nobody can finish one of them between the look and the request.
            ours = providers.begin_downloads(connection, self._name, self._capture_of, claim.token)
        stored = self._already_stored()
        if isinstance(self._client, Describer):
            # Release 0.1.0 kept no details with its downloads.
            bare = [locator for locator, each in stored.items() if not each.details]
            self._undescribed = {locator: stored.pop(locator).sha256 for locator in bare}
        needed = ours - stored.keys()
        missing = [[i.locator for i in its if i.locator in needed] for its in self._images.values()]
        try:
            self._send([locators for locators in missing if locators])
            self._weigh_failures()
        finally:
            self._keep_downloads()

        outcomes, came = self._outcomes({**stored, **asking.answers}, ours)
        with claim.recording(outcomes) as connection:
            self._write(connection, came)
            if outcomes.rejected:
                captures.reject_captures(connection, outcomes.rejected)
                lost.look_further(connection, claim.job.id)
            providers.refund_images(connection, claim.job.id, self._unsent)
        if self._capped and not (asking.answers or outcomes.moved):
            raise BlockedError(
                f"The job has reached its cap of {claim.job.max_images:,} images. To go on, raise "
                "it: `greenview resume NAME --max-images N`."
            )
        if asking.obstacle:
            raise asking.obstacle

    def _send(self, wanted: Sequence[Sequence[str]]) -> None:
        allowed = self._within_budget(wanted)
        self._asking.send(allowed)
        hashes = {locator: each.sha256 for locator, each in self._came().items()}
        known = self._placeholders(hashes.values())
        self._asking.answers |= {key: lost.PLACEHOLDER for key in hashes if hashes[key] in known}
        self._unsent += len({*allowed} - {*self._asking.answers, *self._asking.failures})

    def _store(self, locator: str) -> Download | Rejection:
        client = self._client
        if (sha256 := self._undescribed.get(locator)) is None:
            if isinstance(data := client.download(locator), Rejection):
                return data
            sha256 = self._context.store.put(data)
        details = client.describe(locator) if isinstance(client, Describer) else None
        return details if isinstance(details, Rejection) else Download(sha256, details)

    def _outcomes(
        self, answers: Mapping[str, Download | Rejection], ours: Collection[str]
    ) -> tuple[Outcomes, dict[int, list[Download]]]:
        outcomes, came = Outcomes(), {}
        for key, its_images in self._images.items():
            its_answers = [answers.get(image.locator) for image in its_images]
            if refused := [answer for answer in its_answers if isinstance(answer, Rejection)]:
                outcomes.rejected[key] = refused[0]
            elif all(its_answers):
                outcomes.advanced[key] = Stage.DEDUPE
                came[key] = [answer for answer in its_answers if isinstance(answer, Download)]
            elif any(image.locator in self._asking.failures for image in its_images):
                outcomes.postponed[key] = None
            elif any(image.locator not in ours for image in its_images):
                outcomes.postponed[key] = _SHARED_WAIT_S
        return outcomes, came

    def _write(self, connection: Connection, came: Mapping[int, Sequence[Download]]) -> None:
        images = {key: [*map(self._downloaded, self._images[key], came[key])] for key in came}
        captures.write_images(connection, images)
        authors = {key: first.details.author for key, (first, *_) in came.items() if first.details}
        providers.write_authors(connection, authors)

    def _downloaded(self, image: Image, download: Download) -> Image:
        if download.details:
            image = image.with_camera(download.details.camera)
        if projection := self._claim.settings.projection:
            image = image._replace(projection=projection, guessed=False)
        return image._replace(sha256=download.sha256)

    def _weigh_failures(self) -> None:
        """Give up on a picture only while others are served. Anything else is an outage."""
        # Where requests are free, one more tells bad pictures from a bad moment at once.
        asking, free = self._asking, not self._provider.price
        if free:
            self._confirm_refusals()
        spent: dict[str, dict[int, str]] = {}
        for locator in sorted(asking.failures):
            if self._claim.rows[key := self._capture_of[locator]].waits >= MAX_WAITS:
                # One image settles its capture, and each host has outages of its own.
                spent.setdefault(self._provider.host_of(locator), {}).setdefault(key, locator)
        for suspects in (list(of_host.values()) for of_host in spent.values()):
            served = partial(self._others_served, suspects[0])
            for locator in asking.failing_alone(suspects, served, self._may_send):
                asking.answers[locator] = Rejection(State.FAILED, str(asking.failures.pop(locator)))
        # A run of lost pictures must not hold up the others.
        many = len(asking.failures) >= OUTAGE_FAILURES and asking.may_be_own_faults
        doubtful = free and many and asking.obstacle and not spent
        if doubtful and self._others_served(next(iter(asking.failures))):
            asking.obstacle = None

    def _confirm_refusals(self) -> None:
        """A host that has lost its disk, or shut us out, refuses or replaces every picture."""
        asking, came = self._asking, list(self._came())
        # Answers are in the order of arrival, and a refusal between two pictures is no outage.
        order = list(asking.answers)
        between = order[order.index(came[0]) : order.index(came[-1])] if came else []
        doubtful = [locator for locator in order if locator not in {*came, *between}]
        if not doubtful or not (others := came[-1:] or self._served(doubtful[0])):
            return
        refusals = [asking.answers.pop(locator) for locator in doubtful]
        if self._any_comes(others):
            self._send([[locator] for locator in doubtful])
        elif isinstance(first := refusals[0], Rejection):
            asking.obstacle = UnavailableError(f"No picture is being served: {first.reason}.")

    def _others_served(self, suspect: str) -> bool:
        return self._any_comes(self._served(suspect)) or self._any_comes(self._next_best(suspect))

    def _served(self, suspect: str) -> list[str]:
        """A few pictures that the job has had: from the same host, if that has given it any."""
        with self._context.database.read() as connection:
            for host in (self._provider.host_of(suspect), ""):
                if found := providers.served_images(connection, self._claim.job.id, host):
                    return found
        return []

    def _next_best(self, suspect: str) -> Iterator[str]:
        key = self._capture_of[suspect]
        with self._context.database.read() as connection:
            facts = captures.read_facts(connection, [key])[key]
            waiting = set(summaries.keys_of_captures(connection, [*self._claim.rows]).values())
            passed_over = lost.lost_keys(connection, self._claim.job.id) | waiting
        wanted = replace(Wanted.by(self._claim.settings), lost=passed_over)
        with suppress(UnavailableError):
            (snap,) = self._client.locate([(facts.latitude or 0, facts.longitude or 0)], wanted)
            if isinstance(snap, Snap) and snap.capture.id not in passed_over:
                yield snap.capture.shots[0].locator

    def _any_comes(self, locators: Iterable[str]) -> bool:
        for locator in locators:
            with suppress(UnavailableError):
                answer = self._may_send() and self._store(locator)
                if isinstance(answer, Download) and not self._placeholders([answer.sha256]):
                    return True
        return False

    def _may_send(self) -> bool:
        return bool(self._within_budget([["one more"]]))

    def _within_budget(self, wanted: Sequence[Sequence[str]]) -> list[str]:
        """Reserve whole captures' images before any is requested. A crash leaves them counted."""
        with self._context.database.write() as connection:
            count = providers.reserve_images(connection, self._claim.job.id, [*map(len, wanted)])
        self._capped |= bool(wanted) and not count
        return [locator for locators in wanted[:count] for locator in locators]

    def _already_stored(self) -> dict[str, Download]:
        with self._context.database.read() as connection:
            recorded = providers.read_downloads(connection, self._name, self._capture_of)
        intact: dict[str, Download] = {}
        for some in batched(recorded, 16):
            contents = self._context.store.get_many([recorded[key].sha256 for key in some])
            intact |= {key: recorded[key] for key, data in zip(some, contents, strict=True) if data}
        return intact

    def _came(self) -> dict[str, Download]:
        answers = self._asking.answers
        return {key: answer for key, answer in answers.items() if isinstance(answer, Download)}

    def _placeholders(self, hashes: Collection[str]) -> set[str]:
        with self._context.database.read() as connection:
            return lost.known_placeholders(connection, hashes)

    def _keep_downloads(self) -> None:
        """What was paid for is recorded even if the claim has gone stale or the server restarts."""
        for last in (False, True):
            try:
                with self._context.database.write() as connection:
                    providers.add_downloads(connection, self._name, self._came())
            except DatabaseUnavailableError:
                if last:
                    raise
            else:
                break
