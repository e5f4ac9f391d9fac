from tests.discovery import SampleDiscovery, documents


def having(sample, status):
    return {name for name, found in sample.project.compute_statuses().items() if found == status}


def of(*stories):
    return {story + end for story in stories for end in ("", "-ux-notes", "-context", "-test-plan")}


def test_an_edited_premise_makes_exactly_its_dependants_stale():
    sample, constraints = SampleDiscovery(), documents()["constraints"]
    sample.put("constraints", constraints | {"fixed": ["It runs on a phone."]})
    assert having(sample, "generated") == {"constraints"}
    rest_on_it = {"platform", "structure", "iterations", "threats", "pipeline"}
    assert having(sample, "stale") == rest_on_it | of("S1", "S2")


def test_the_same_content_again_makes_nothing_stale():
    sample = SampleDiscovery()
    sample.put("evidence", documents()["evidence"])
    assert having(sample, "confirmed") == set(documents())


def test_a_rewrite_that_changes_nothing_ends_the_cascade():
    sample, given = SampleDiscovery(), documents()
    sample.put("events", given["events"] | {"hot_spots": ["Who mends it?"]})
    assert {"glossary", "design", "S1"} <= having(sample, "stale")
    for name in ("glossary", "backlog", "structure", "threats"):
        sample.put(name, given[name])
    assert having(sample, "confirmed") == set(given) - {"events"}


def test_a_story_rests_only_on_its_own_share_of_the_backlog_and_the_threats():
    sample, threats = SampleDiscovery(), documents()["threats"]
    new = {"id": "T3", "kind": "denial", "threat": "Hoarding", "defence": "Five", "stories": ["S2"]}
    threats["threats"][0]["stories"].append("S2")
    sample.put("threats", threats | {"threats": [*threats["threats"], new]})
    assert having(sample, "stale") == of("S2")


def test_a_story_rests_on_the_pain_that_it_cites():
    sample, given = SampleDiscovery(), documents()
    given["empathy"]["pains"][1]["text"] = "Having to nag"
    for name in ("empathy", "events", "design", "backlog"):
        sample.put(name, given[name])
    assert having(sample, "stale") == of("S2")
