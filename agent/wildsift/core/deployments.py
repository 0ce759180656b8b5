"""A camera's deployments: which one a record belongs to, and which camera a name means."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from wildsift.core.bursts import seconds
from wildsift.core.camera_clock import Clock
from wildsift.core.errors import WildsiftError
from wildsift.core.records import Deployment

Deployments = Mapping[str, Sequence[Deployment]]  # By camera, the earliest first.


class Schedule:
    """One camera's deployments, each with its clock. A camera without any gets a blank one."""

    def __init__(self, deployments: Sequence[Deployment] = ()) -> None:
        self.deployments = list(deployments) or [Deployment()]
        self.clocks = [Clock(deployment) for deployment in self.deployments]
        # A camera is often moved on the day that its last deployment ends.
        for clock, later in pairwise(self.clocks):
            if later.start and (clock.end is None or clock.covers(later.start)):
                clock.end = later.start - timedelta(seconds=1)

    def place(self, taken: datetime, later_s: float = 0) -> tuple[int, datetime, bool]:
        """The deployment's index, the true time, and whether that lies within the deployment.

        A record that fits none goes with the last one that had begun.
        """
        nearest = None
        for index, clock in enumerate(self.clocks):
            time = clock.true_time(taken, later_s)
            if clock.covers(time):
                return index, time, True
            if nearest is None or (clock.start and seconds(clock.start) <= seconds(time)):
                nearest = index, time, False
        assert nearest
        return nearest


def in_order(camera: str, deployments: Iterable[Deployment]) -> list[Deployment]:
    """Raises ValueError unless each deployment of several has its own stretch of time."""
    given = list(deployments)
    if len(given) < 2:
        return given
    dated = sorted(((seconds(one.start), n) for n, one in enumerate(given) if one.start))
    if len(dated) < len(given):
        raise ValueError(f"{camera} has several deployments, so each needs a start")
    ordered = [given[n] for _, n in dated]
    for first, second in pairwise(ordered):
        assert first.start and second.start
        if first.start == second.start or (first.end and first.end.date() > second.start.date()):
            raise ValueError(f"two deployments of {camera} overlap on {second.start.date()}")
    return ordered


def folded(name: str) -> str:
    """The same for all spellings that differ only in letter case or spaces."""
    return " ".join(name.casefold().split())


def match_names(names: Iterable[str], cameras: Collection[str]) -> dict[str, str]:
    """The camera that each name means, in any letter case, with or without its station.

    A name that fits no camera stands for itself.
    """
    whole, ends = defaultdict(list), defaultdict(list)
    for camera in cameras:
        whole[folded(camera)].append(camera)
        ends[folded(camera).partition("/")[2]].append(camera)
    meant = {name: name for name in names}
    claims = defaultdict(list)
    for name in meant.keys() - cameras:
        key = folded(name)
        fits = whole.get(key) or ends.get(key) or whole.get(key.partition("/")[2], [])
        if len(fits := sorted(set(fits) - meant.keys())) > 1:
            raise WildsiftError(
                f"The deployment of {name} could be that of {' or '.join(fits[:3])}."
                " Name the camera in full."
            )
        if fits:
            claims[fits[0]].append(name)
    return meant | {name: camera for camera, (name, *rivals) in claims.items() if not rivals}


def for_cameras(deployments: Deployments, cameras: Collection[str]) -> Deployments:
    """The same deployments, under the names that the records give their cameras."""
    given = {name: several for name, several in deployments.items() if several}
    return {camera: given[name] for name, camera in match_names(given, cameras).items()}
