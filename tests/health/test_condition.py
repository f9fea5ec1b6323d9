from twin.health.alarm import Alarm
from twin.health.condition import structural_state

CONFIRMING = "confirming", "A change is being confirmed"


def test_an_overload_does_not_hide_the_loss_that_follows_it():
    overload = Alarm("span", "moment", "", 10.0, "Moment", acknowledged_at=20.0)
    assert structural_state([overload], CONFIRMING) == ("acknowledged", "Moment. A change is being confirmed")


def test_a_loss_of_the_whole_member_is_not_headed_by_one_of_its_zones():
    alarms = [
        Alarm("span", "zone", "3", 30.0, "EI has fallen in zone 3", id=3),
        Alarm("span", "stiffness", "", 30.0, "EI has fallen", id=2),
        Alarm("span", "moment", "", 10.0, "Moment", id=1),
    ]
    assert structural_state(alarms, CONFIRMING) == ("alarm", "EI has fallen, and 2 more")
