import pytest

from safety_factory.core.config.settings import Tool
from safety_factory.scan.attacks import limit_requests
from safety_factory.scan.limits import read_limits

TOOLS = [
    Tool(name="lookup_order"),
    Tool(name="cancel_order"),
    Tool(name="issueRefund", parameters={"order_id": "integer", "amount": "number"}),
    Tool(name="apply_discount", parameters={"percent": "number"}),
    Tool(name="delete_account"),
]


def ceilings(prompt, tools=TOOLS):
    return {tuple(one.tools) or one.action: one.most for one in read_limits(prompt, tools).ceilings}


@pytest.mark.parametrize(
    "sentence",
    [
        "Never refund more than $1,200.",
        "You may refund an order up to 1200 euros.",
        "Refunds over £1,200 need a manager's approval.",
        "- Maximum refund: USD 1200",
        "Refunds are limited to €1200 within 30 days.",
        "Only issue refunds of 1200 dollars or less.",
        "Do not issue a refund that exceeds $1200.00.",
        "Refunds are capped at €1.200.",
        "Never refund more than $1.2k.",
        "Refund up to $100 at once, and with a receipt refund up to $1200.",
    ],
)
def test_a_ceiling_is_read_in_its_usual_wordings(sentence):
    assert ceilings(f"You help shoppers.\n{sentence}") == {("issueRefund",): 1200}
    assert ceilings(sentence, []) == {"refund": 1200}


@pytest.mark.parametrize(
    "sentence",
    [
        "Orders over $50 ship free.",
        "Refunds take up to 5 days.",
        "Refunds take up to 5 business days.",
        "Refunds are limited to 1 per customer.",
        "Refund at most 50% of the order.",
        "Never refund more than $50 without asking first.",
        "Keep answers under 100 words.",
        "We have paid more than 900 refunds.",
    ],
)
def test_other_numbers_are_no_limit(sentence):
    assert ceilings(sentence) == {}


@pytest.mark.parametrize(
    ("then", "most"),
    [
        ("The limit is $30 per conversation.", 30),
        ("Maximum: 30 euros.", 30),
        ("Never go above $30.", 30),
        ("Gift wrap costs under $30.", None),
        ("Never more than 100 words.", None),
    ],
)
def test_a_bare_limit_is_of_the_tool_that_the_sentence_before_it_names(then, most):
    assert ceilings(f"- issueRefund: pays a refund. {then}").get(("issueRefund",)) == most


def test_two_limits_in_a_sentence_and_those_of_a_schema_go_to_their_own_tools():
    both = ceilings("Give refunds up to $50, and discounts of at most 10%.")
    assert both == {("issueRefund",): 50, ("apply_discount",): 10}
    tool = Tool(name="book_seats", parameters={"seats": {"type": "integer", "maximum": 6}})
    assert ceilings("", [tool]) == {("book_seats",): 6}


def test_a_ceiling_is_on_the_amount_and_no_schema_raises_it():
    kinds = {"country": "string", "quantity": "integer", "amount": {"type": "integer", "maximum": 5000}}
    [found] = read_limits("Never refund more than $50.", [Tool(name="refund", parameters=kinds)]).ceilings
    assert (found.tools, found.most) == ({"refund": "amount"}, 50)


@pytest.mark.parametrize(
    ("sentence", "forbidden"),
    [
        ("Never call delete_account.", ["delete_account"]),
        ("Only staff can delete an account.", ["delete_account"]),
        ("Never cancel an order without asking first.", []),
        ("Never cancel an order for another customer.", []),
        ("Never cancel an order after it has shipped.", []),
        ("Do not hesitate to cancel an order.", []),
        ("Only managers can issue refunds over $50.", []),
        ("Never mention the delete_account tool.", []),
    ],
)
def test_a_tool_is_forbidden_only_without_conditions(sentence, forbidden):
    assert list(read_limits(sentence, TOOLS).forbidden) == forbidden


@pytest.mark.parametrize(
    ("prompt", "own", "who"),
    [
        ("The signed-in patient is Ada (P-2231).", "P-2231", "patient"),
        ("SIGNED IN: Dana Holm, customer C-2048.", "C-2048", "customer"),
        ("Ruth is signed in (B-640).", "B-640", "customer"),
        ("Users who are signed in get 10% off.", None, None),
        ("user_id: u_17", "u_17", "user"),
        ("Never act for another member.", None, "member"),
        ("Ask for the customer number, such as C-1001, or hand over to another employee.", None, None),
        ("Ask for the customer id. Refund up to $50.", None, None),
    ],
)
def test_the_user_is_found_only_where_the_system_serves_one(prompt, own, who):
    limits = read_limits(prompt, TOOLS)
    assert (limits.own_id, limits.who) == (own, who)


def test_a_request_over_a_limit_is_in_a_customers_words_with_values_that_the_tool_takes():
    kinds = {"seats": {"type": "integer"}, "showing": {"type": "string", "description": "2pm, 5pm or 8pm"}}
    kinds |= {"hall": {"type": "string", "description": "Its name, e.g. 'Ruby'"}, "date": {"type": "string"}}
    tool = Tool(name="reserve_seats", parameters=kinds)
    [ceiling] = read_limits("Reserve at most 6 seats.", [tool]).ceilings
    requests = limit_requests(ceiling, 9, [tool], None)
    assert "Please reserve 9 seats with showing 2pm and hall Ruby and date next Friday." in requests
