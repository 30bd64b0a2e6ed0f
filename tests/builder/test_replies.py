import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tiltyard import InputError
from tiltyard.worlds import builder

RED, BLUE, GONE = (0, -1, 2, 3), (1, 1, 1, 1), (0, 0, 0, 0)


@pytest.mark.parametrize(
    ("reply", "edits"),
    [
        (
            "Add 1 red:\nStep 1. **Place** RED at (x=0, y=\N{EN DASH}1, z=2)\r\nbreak 0,0,0",
            [RED, GONE],
        ),
        ("<think>\nadd blue 1 1 1? No.\n</think>\nadd red 0 -1 2", [RED]),
        ("I could add blue 1 1 1\n</think>add red 0 -1 2", [RED]),
        ("add red 0 -1 2\n<Thinking>Perhaps add blue 1 1 1 and", [RED]),
        ("<think>add blue 1 1 1</think>", []),
        ("Do not add blue 1 1 1", []),
        ("Don\N{RIGHT SINGLE QUOTATION MARK}t add blue 1 1 1, but add red 0 -1 2.", [RED]),
        ("Never remove 0 0 0 or add blue 1 1 1. Add red 0 -1 2.", [RED]),
        ("Add red at (0, -1, 2) rather than add blue at (1, 1, 1).", [RED]),
        ("Add red at (0, -1, 2), not at (1, 1, 1).", [RED]),
        ("That cell is not empty, so remove 0 0 0", [GONE]),
        ("Do not:\n- add blue 1 1 1\n- remove 0 0 0\n\nDo:\n- add red 0 -1 2", [RED]),
        ("add pink 0 0 0\nadd red 0 -1 2\nadd red 0 9 0\nadd red 1 1\nremove 0 0 0", [RED, GONE]),
        ("add red 0 -1 2; add blue 1 1 1, then remove 0 0 0", [RED, BLUE, GONE]),
        ("Place red at (0,-1,2) and a blue block at (1,1,1).", [RED, BLUE]),
        ("Add 2 blue blocks at (1, 1, 1) and (1, 2, 1)", [BLUE, (1, 2, 1, 1)]),
        ("Put blue blocks from (1, 1, 1) to (1, 3, 1)", [BLUE, (1, 2, 1, 1), (1, 3, 1, 1)]),
        ("Add 2 blue blocks at:\n- (1, 1, 1)\n2. (1, 2, 1)\nSee (3, 3, 3).", [BLUE, (1, 2, 1, 1)]),
        ("Place a blue block at (1, 1, 1), on top of the red one at (1, 0, 1).", [BLUE]),
        ("add blue 1 1 1  # we remove 0 0 0 later", [BLUE]),
        ("Replace the red block at (1, 1, 1) with a blue one.", [BLUE]),
        ("place_block(color='red', z=2, x=0, y=-1)\npick(0,0,0)", [RED, GONE]),
        ("| Action | Colour | X | Y | Z |\n|---|\n| add | red | 0 | -1 | 2 |", [RED]),
        (
            '```json\n{"edits": [{\n"y": -1, "x": 0, "z": 2,\n"color": "red", "action": "place"},\n'
            '{"action": "remove", "position": [0, 0, 0]}]}\n```',
            [RED, GONE],
        ),
        ('[[0, -1, 2, "red"], [0, 0, 0, 0]]', [RED, GONE]),
        ("I will add blue at (1, 1, 1), or so I thought.\n```\nadd red 0 -1 2\n```", [RED]),
        ("Try: add blue 1 1 1. That is wrong.\n**Final answer:**\nadd red 0 -1 2", [RED]),
        ("I will add 3 blocks in 2 steps. Which colour?", []),
        ("", []),
    ],
)
def test_edits_are_read_from_what_models_write(reply, edits):
    assert builder.parse_edits(reply) == edits


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("<think>\n</think>\nadd pink 0 0 0", "line 3: 'add pink 0 0 0' is not"),
        ("add 3 red blocks at 0 0 0", "is not `add COLOUR X Y Z`"),
        ("add red 0 1 2 3", "is not `add COLOUR X Y Z`"),
        ("add red 0 9 0", "outside the zone"),
        ("add red 0.5 0 0", "whole coordinates"),
        ("add red -5 -1 -5 to 5 7 5\n" * 10, "over 10,000 edits"),
        (None, "must be text"),
        (" " * 1_000_001, "at most 1,000,000 characters"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_reply_with_no_usable_edit_is_refused(reply, message):
    with pytest.raises(InputError, match=message):
        builder.parse_edits(reply)


PIECES = [
    *[
        "add",
        "remove",
        "not",
        "red",
        "0",
        "-1",
        "2.5",
        "(",
        ")",
        ",",
        ":",
        "to",
        "{",
        "}",
        "[",
        "]",
        '"x"',
        "```",
        "<think>",
        "</think>",
    ],
    "\n",
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_any_reply_gives_edits_in_the_zone_or_a_clear_error(pieces):
    try:
        edits = builder.parse_edits(" ".join(pieces))
    except InputError as error:
        assert str(error).startswith("line ")  # noqa: PT017
    else:
        assert all(builder.to_grid([edit]).sum() == edit.colour for edit in edits)
