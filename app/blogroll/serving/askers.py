"""What the ranker is told about whoever is asking."""

from dataclasses import replace

from blogroll.arrays import NO_KEY, Keys, no_keys, union
from blogroll.ranking.blogs.question import Asker
from blogroll.serving.worker import View
from blogroll.storage.askers import Ties, read_activity
from blogroll.storage.entities import Content, Profile
from blogroll.storage.live_contents import read_user_contents


def describe_asker(view: View, ties: Ties, seeds: Keys, wishes: Profile | None, shared_ids: bool) -> Asker:
    activity = read_activity(view.connection, ties.user) if ties.active else [(no_keys(), no_keys())] * 2
    (liked, like_counts), (reblogged, reblog_counts) = activity
    # Followers of a side blog must not shape its owner's list, or the list would link the two.
    has_primary = ties.blog != NO_KEY and view.live.catalogue.primary[ties.blog]
    return Asker(
        user=ties.user,
        follows=union(ties.follows, seeds) if len(seeds) else ties.follows,
        dismissed=ties.dismissed,
        followers=ties.followers if has_primary else no_keys(),
        liked=liked,
        like_counts=like_counts,
        reblogged=reblogged,
        reblog_counts=reblog_counts,
        blog=ties.blog if has_primary else NO_KEY,
        interests=(wishes.tags if wishes else ()) + ties.interests,
        content=_content(view, ties, wishes, shared_ids),
        wishes=wishes,
    )


def _content(view: View, ties: Ties, wishes: Profile | None, shared_ids: bool) -> Content | None:
    if wishes is None and ties.change <= view.live.trained_to:
        return None
    if view.tags.uses_networks:
        view.before_slow_work()
    stored = (
        Content() if ties.user == NO_KEY else read_user_contents(view.connection, [ties.user], shared_ids)[0]
    )
    if wishes is None:
        return stored
    own = stored.profile
    profile = replace(own, text=f"{wishes.text}\n{own.text}".strip(), tags=wishes.tags + own.tags)
    return replace(stored, profile=profile)
