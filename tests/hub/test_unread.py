import re

from testkit.support import wait_for


def test_the_stations_page_counts_what_was_not_read_or_has_no_time(hub, station, client):
    station.greet(file_times=1200, unread={".cr2": 12, "<b>": 1})
    wait_for(lambda: "Not read" in client.get("/stations/north").text)
    text = " ".join(re.sub("<.*?>", " ", client.get("/stations/north").text).split())
    assert "No capture time 1,200" in text
    assert re.search(r"Not read 13 .*\.cr2: 12", text)
    assert "&lt;b&gt;: 1" in text
