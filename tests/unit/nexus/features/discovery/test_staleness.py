from tests.discovery import Papers, documents


def having(papers, status):
    return {name for name, found in papers.project.compute_statuses().items() if found == status}


def of(*stories):
    return {story + end for story in stories for end in ("", "-ux-notes", "-context", "-test-plan")}


def test_an_edited_premise_makes_exactly_its_dependants_stale():
    papers, constraints = Papers(), documents()["constraints"]
    papers.put("constraints", constraints | {"fixed": ["It runs on a phone."]})
    assert having(papers, "generated") == {"constraints"}
    rest_on_it = {"platform", "structure", "iterations", "threats", "pipeline"}
    assert having(papers, "stale") == rest_on_it | of("S1", "S2")


def test_the_same_content_again_makes_nothing_stale():
    papers = Papers()
    papers.put("evidence", documents()["evidence"])
    assert having(papers, "confirmed") == set(documents())


def test_a_rewrite_that_changes_nothing_ends_the_cascade():
    papers, given = Papers(), documents()
    papers.put("events", given["events"] | {"hot_spots": ["Who mends it?"]})
    assert {"glossary", "design", "S1"} <= having(papers, "stale")
    for name in ("glossary", "backlog", "structure", "threats"):
        papers.put(name, given[name])
    assert having(papers, "confirmed") == set(given) - {"events"}


def test_a_story_rests_only_on_its_own_share_of_the_backlog_and_the_threats():
    papers, threats = Papers(), documents()["threats"]
    new = {"id": "T3", "kind": "denial", "threat": "Hoarding", "defence": "Five", "stories": ["S2"]}
    threats["threats"][0]["stories"].append("S2")
    papers.put("threats", threats | {"threats": [*threats["threats"], new]})
    assert having(papers, "stale") == of("S2")


def test_a_story_rests_on_the_pain_that_it_cites():
    papers, given = Papers(), documents()
    given["empathy"]["pains"][1]["text"] = "Having to nag"
    for name in ("empathy", "events", "design", "backlog"):
        papers.put(name, given[name])
    assert having(papers, "stale") == of("S2")
