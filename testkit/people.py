"""For tests and benchmarks that are not about people, and would only wait for the detectors."""

from wildsift.media.detector import Detector


class SeesNobody(Detector):
    def prepare(self):
        pass

    def detect(self, source):
        return [[]]

    def unload(self):
        pass


NOBODY = {"picture": SeesNobody(), "sound": SeesNobody()}
