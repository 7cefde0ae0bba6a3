from earnest.core import events as ev
from earnest.core.usage import Usage
from earnest.triage.model import Triage
from earnest.triage.report import triage_json
from earnest.views.lines import describe


def test_phases_are_not_put_down_to_a_flag_since_ready_and_the_settings_also_name_them():
    assert describe(ev.PhasesSelected(("qa",), "flag")) == "phases: qa"
    assert describe(ev.PhasesSelected(("test", "qa"), "labels")) == "phases: test, qa (from labels)"


def test_the_cost_of_a_triage_has_no_rounding_noise():
    assert triage_json(Triage((), ()), Usage(cost_usd=0.1 + 0.2))["usage"]["cost_usd"] == 0.3
