"""What the tests of reservations share."""
import datetime

from harness import until
from harness.played import PlayedSite


def seconds(text):
    return datetime.datetime.fromisoformat(text).timestamp()


def iso(timestamp):
    return datetime.datetime.fromtimestamp(timestamp, datetime.timezone.utc).isoformat()


def obliging(centre, name, *nodes, **status):
    return centre.lab.enter_context(PlayedSite(centre, name, *nodes, **status).obliging())


def reserve(user, *args, start="now", duration="1h", **options):
    """Returns the confirmed reservation."""
    return user.json("reserve", "--start", start, "--duration", duration, *args, **options)


def refused(user, *args, start="now", duration="1h", status=1, **options):
    """Returns the whole error as one text."""
    return user.grid("reserve", "--start", start, "--duration", duration, *args, status=status,
                     **options).stderr


def look(client, booking):
    return client.get(f"/v1/reservations/{booking['id']}")


def await_reservation(client, booking, state):
    until(lambda: look(client, booking)["state"] == state, what=f"the reservation is {state}")
    return look(client, booking)


def told(thing):
    """A job's or a reservation's history as one text."""
    return "\n".join(f"{event['event']}: {event['detail']}" for event in thing["history"])
