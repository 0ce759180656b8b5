"""Decides what to tell: a wanted visit, a station's concern, and the day's digest."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from urllib.parse import urlencode

from wildsift.core.bursts import seconds
from wildsift.core.deployments import Deployments, Schedule
from wildsift.core.events import GAP_MINUTES
from wildsift.core.sightings import UNNAMED
from wildsift.core.terms import DAY
from wildsift.core.watchlist import Reason, quota_of
from wildsift.hub.alerts import notices
from wildsift.hub.db import alerts, deployments, frames, sightings, species, stations
from wildsift.hub.db.store import Database
from wildsift.hub.fleet.status import HOUR, Status
from wildsift.hub.settings import HubSettings
from wildsift.results.season import Season, Source, season_of

MAX_CONCERNS = 20  # In one alert.
_SIGHTINGS_AT_ONCE = 500
_GAP_S = 60 * GAP_MINUTES


def recipients(db: Database, settings: HubSettings) -> list[int]:
    return [*alerts.addresses(db), *([alerts.WEBHOOK] if settings.alerts.webhook else [])]


def raise_visits(db: Database, settings: HubSettings, now: float) -> None:
    """A burst counts for a day after it arrives, since its species may be named later."""
    done, last = alerts.settings(db).sighting, sightings.last_id(db)
    if last <= done:
        return
    rules, to = alerts.rules(db), recipients(db, settings)
    new = sightings.animals(db, done, now - DAY, _SIGHTINGS_AT_ONCE) if rules.active and to else []
    alerts.update_settings(db, sighting=new[-1].id if len(new) == _SIGHTINGS_AT_ONCE else last)
    known_cameras = deployments.in_force(db) if new else {}
    for one in sorted(new, key=lambda one: (one.seen.species == UNNAMED, seconds(one.seen.time))):
        name, start = one.seen.species or UNNAMED, seconds(one.seen.time)
        reason = rules.reason(name, partial(sightings.is_first, db, one))
        quota = quota_of(reason or "any", name)
        span = start, start + one.seen.length_s
        visit = alerts.Visit(one.station, one.seen.camera, name, quota, one.seen.burst or "", *span)
        known = alerts.extend_visit(db, visit, _GAP_S, False, now)
        if not known and reason == "any":
            # A visit is often reported before it is named, and is no news then.
            alike = visit._replace(species=UNNAMED)
            known = alerts.extend_visit(db, alike, _GAP_S, name == UNNAMED, now)
        if reason and not known and not frames.get(db, one.frame_id).private:
            held = alerts.count_sent(db, quota, now - HOUR) >= rules.per_hour
            notice = _notice(db, one, reason, known_cameras, settings.url)
            alerts.add(db, notice, to, now, visit, held)


def raise_concerns(db: Database, fleet: Sequence[Status], to: Sequence[int], now: float) -> None:
    """Each once, when it arises."""
    announced = stations.announced(db)
    concerns = {
        (status.name, f"{concern.kind}/{concern.about}"): (status.name, concern.kind, concern.text)
        for status in fleet
        for concern in status.concerns
    }
    if new := [key for key in concerns if key not in announced][:MAX_CONCERNS]:
        notice = notices.of_concerns([concerns[key] for key in new])
        alerts.add(db, notice.model_dump_json(), to, now)
    stations.note_announced(db, new, announced - concerns.keys())


def digest(db: Database, fleet: Sequence[Status], whole: Season, now: float) -> notices.Notice:
    """Of what has arrived since the last digest, or in the last day."""
    since = alerts.settings(db).digest_at
    since = since if DAY - 2 * HOUR < now - since < DAY + 2 * HOUR else now - DAY
    arrived = [
        one.seen._replace(camera=f"{one.station}/{one.seen.camera}")
        for one in sightings.animals(db, 0, since)
    ]
    visits: dict[str, Counter[str]] = defaultdict(Counter)
    for camera in season_of(Source(arrived)).cameras:
        for event in camera.events:
            visits[whole.common_names.get(event.species, event.species)][camera.name] += 1
    troubled = [status.name for status in fleet if status.concerns]
    remarks = list(dict.fromkeys(whole.incomplete.values()))
    return notices.of_day(visits, alerts.count_held(db, since), troubled, remarks)


def _notice(
    db: Database, one: sightings.Stored, reason: Reason, cameras: Deployments, hub_url: str | None
) -> str:
    camera, name = f"{one.station}/{one.seen.camera}", one.seen.species or UNNAMED
    time = Schedule(cameras.get(camera, ())).place(one.seen.time)[1]
    query = urlencode({"camera": camera, "species": name, "at": seconds(time)})
    url = hub_url and f"{hub_url}/visit?{query}"
    seen, common = one.seen._replace(time=time), species.common_name(db, name)
    return notices.of_visit(one.station, seen, common, reason, url).model_dump_json()
