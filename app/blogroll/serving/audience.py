"""The users to whom a blog might be suggested."""

from blogroll import limits
from blogroll.errors import NotFoundError
from blogroll.ranking.pools import Filters
from blogroll.serving.replies import SuggestedUser, UserList
from blogroll.serving.worker import View
from blogroll.storage.askers import latest_users_open_to, users_open_to
from blogroll.storage.listings import find_blogs

# The likeliest users often follow the blog already, so the search goes deeper until enough are left.
_DEPTHS = (4 * limits.LIST_LENGTH, 5_000)


def find_audience(view: View, blog: str, count: int, adult: bool, shared_ids: bool) -> UserList:
    found = find_blogs(view.connection, [blog])
    if not len(found):
        raise NotFoundError(f"{blog!r} is unknown", field="blog")
    key = int(found[0])
    if not view.live.catalogue.pools(Filters(adult=adult)).every.mask[key]:
        return UserList(model=view.version, users=[])
    view.before_ranking(found)
    scores = _best_users(view, key, count, shared_ids)
    if len(scores) < count:
        for id in latest_users_open_to(view.connection, key, shared_ids, count).values():
            scores.setdefault(id, 0.0)
    users = [SuggestedUser(id=id, score=score) for id, score in scores.items()]
    return UserList(model=view.version, users=users[:count])


def _best_users(view: View, blog: int, count: int, shared_ids: bool) -> dict[str, float]:
    if view.live.ranker is None:
        return {}
    for depth in _DEPTHS:
        keys, scores = view.live.ranker.audience(blog, depth)
        ids = users_open_to(view.connection, blog, shared_ids, keys.tolist())
        if len(ids) >= count or len(keys) < depth:
            break
    ranked = zip(keys.tolist(), scores.tolist(), strict=True)
    return {ids[key]: round(max(score, 0.0), 6) for key, score in ranked if key in ids}
