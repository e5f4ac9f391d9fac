"""The drawing of a discovery's graph leaves lines out, and loses no dependency."""

from nexus.features.discovery.graph_layout import lay_out_by_story
from nexus.features.discovery.state.artifact_specs import FIXED_SPECS, get_story_specs, sort_specs
from nexus.features.discovery.state.report import ArtifactView


def drawn(stories):
    names = [
        *FIXED_SPECS,
        *(slot.name for n in range(stories) for slot in get_story_specs(f"S{n + 1}")),
    ]
    slots = sort_specs(names)
    return lay_out_by_story(
        [ArtifactView.model_construct(name=s.name, rests_on=s.inputs) for s in slots]
    )


def test_each_input_is_reached_by_some_lines_and_no_line_could_be_spared():
    reached = {}
    for row in drawn(0)[""].rows:
        further = {name for each in row.after for name in reached[each]}
        reached[row.artifact.name] = further | set(row.after)
        assert set(row.after) <= set(row.artifact.rests_on) <= reached[row.artifact.name]
        assert further.isdisjoint(row.after)


def test_a_lane_runs_unbroken_from_an_artifact_to_each_that_is_joined_to_it():
    rows = drawn(0)[""].rows
    index = {row.artifact.name: at for at, row in enumerate(rows)}
    for at, row in enumerate(rows):
        for name in row.after:
            x, between = rows[index[name]].dot[0], rows[index[name] + 1 : at]
            assert all(f"M{x} 0V" in other.beside and other.dot[0] != x for other in between)
            assert f"M{x} 0Q" in row.beside


def test_a_hundred_stories_leave_it_narrow_enough_for_a_phone():
    drawings = drawn(100).values()
    assert sum(len(lanes.rows) for lanes in drawings) == len(FIXED_SPECS) + 400
    assert max(lanes.width for lanes in drawings) < 90
