from datetime import date, timedelta

from earnest.journal.stats import Group, Outcomes, Spending
from earnest.views.web.charts import Block, charts


def day(ago, outcomes=None, **spent):
    return Group(str(date.today() - timedelta(ago)), outcomes or Outcomes(), Spending(**spent))


def test_columns_stack_to_scale_and_idle_days_keep_their_place():
    busy = day(2, Outcomes(issues=5, finished=4, delivered=3, first_pass=2), cost_usd=2.5)
    outcomes, cost = charts([day(3, cost_usd=99), busy, day(0, cost_usd=0.3)], days=3)
    assert outcomes.columns[0].blocks == [Block("good", 50, 50), Block("mended", 25, 25), Block("bad", 0, 25)]
    assert outcomes.columns[0].caption == "2 first pass, 1 after a fix, 1 not delivered"
    assert (cost.ceiling, [column.caption for column in cost.columns]) == (
        "$3.00",
        ["$2.50", "nothing", "$0.30"],
    )
    assert cost.columns[2].blocks == [Block("now", 90, 10)]


def test_tokens_stand_in_where_no_agent_reports_a_cost():
    _, spent = charts([day(0, tokens=41_000)], days=1)
    assert (spent.title, spent.ceiling) == ("Tokens by day", "50k")
