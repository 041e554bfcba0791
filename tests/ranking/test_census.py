"""A census that has followed changes one by one must equal a count made afresh."""

from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from blogroll.ranking.tags.census import Census
from blogroll.ranking.tags.ledger import Ledger
from blogroll.ranking.tags.phrases import hashtags_in, phrase_of, phrases_in
from blogroll.ranking.tags.scoring import best_length
from blogroll.spelling import fold_tag
from blogroll.storage.uses import Use

SPELLINGS = ["pond", "Pond", "ponder", "newt", "NEWT", "蛙"]
PERSONS = range(3)

tag_lists = st.lists(st.sampled_from(SPELLINGS), min_size=1, max_size=3, unique_by=fold_tag)
drafts = st.lists(st.tuples(st.sampled_from(PERSONS), tag_lists, st.booleans(), st.booleans()), max_size=3)
posts = st.integers(0, 4)


def uses(post, drafted):
    return [
        Use(post, 0, tuple(map(fold_tag, tags)), tuple(tags), person, person, public, adult, False)
        for person, tags, public, adult in drafted
    ]


@given(st.dictionaries(posts, drafts), st.lists(st.tuples(posts, drafts), max_size=8))
def test_a_census_keeps_count_through_any_changes(site, changes):
    def public():
        return [use for post in sorted(site) for use in uses(post, site[post]) if use.public]

    learned = public()
    census = Census(Ledger.of(learned))
    for post, drafted in changes:
        site[post] = drafted
        census.replace(post, uses(post, drafted))

    now = public()
    assert {tag for use in now for tag in use.tags} == {census.names[tag] for tag in census.popular()}
    for name, number in census.numbers.items():
        tag, having = np.int32([number]), [use for use in now if name in use.tags]
        authors = {use.person for use in having}
        on_adult, elsewhere = (
            {use.person for use in having if use.adult is adult} for adult in (True, False)
        )
        assert census.authors(tag) == len(authors)
        assert census.is_adult(tag) == (len(on_adult) > len(elsewhere))
        assert all(census.is_only_by(tag, person) == (authors == {person}) for person in PERSONS)
        if spellings := Counter(use.spellings[use.tags.index(name)] for use in having):
            assert spellings[census.spelling(number)] == max(spellings.values())
    assert {census.names[tag] for tag in census.starting_with("pon")} == {"pond", "ponder"} & {*census.names}
    for post in range(6):
        before, after = (
            {(u.voice, t) for u in each if u.post == post for t in u.tags} for each in (learned, now)
        )
        assert census.is_withdrawn(np.int32([post])) == (not before <= after)
        assert {census.names[tag] for tag in census.uses_on(post, 10)[1].indices} == {tag for _, tag in after}


def test_a_tag_is_found_in_text_whatever_its_spacing_or_number():
    found = phrases_in("two home-labs and 日本の庭園")
    assert found[phrase_of("homelab")] == found[phrase_of("Home Lab")] == 1
    assert phrase_of("日本の庭") in found
    assert phrase_of("me") not in found


def test_hashtags_are_not_confused_with_links_or_names():
    assert list(hashtags_in("#PondLife, see a.example/#top or page#end, in C# too (#蛙)")) == [
        "pondlife",
        "蛙",
    ]


def test_a_list_ends_where_the_chances_fall_away():
    assert best_length(np.float32([0.9, 0.8, 0.7, 0.1, 0.05])) == 3
    assert best_length(np.float32([0.9, 0.1, 0.1])) == 1
    assert best_length(np.float32([])) == 0
