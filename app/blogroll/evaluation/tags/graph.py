"""Adapted PageRank and FolkRank (Hotho, Jäschke, Schmitz and Stumme 2006).

Users, posts and tags are the nodes of one graph, and each tag given joins its three nodes pairwise.
"""

import numpy as np
from scipy.sparse import csr_array

from blogroll.arrays import NO_KEY, Floats, Keys
from blogroll.evaluation.tags.tensor import Scores, Tensor
from blogroll.models.products import sparse_dot

DAMPING = 0.7
STEPS = 16


def pagerank(tensor: Tensor) -> Scores:
    """Every node has preference 1; the asking user and the post get as much more as their kind has nodes."""
    user_count, post_count, _ = tensor.shape
    first_tag, nodes = user_count + post_count, sum(tensor.shape)
    u, i, t = (keys + first for keys, first in zip(tensor.triples(), (0, user_count, first_tag), strict=True))
    edges = csr_array((np.ones(3 * len(u), np.float32), (np.r_[u, u, i], np.r_[i, t, t])), (nodes, nodes))
    edges = edges + edges.T
    spread = edges.multiply(np.float32(DAMPING) / edges.sum(axis=0)).tocsr()

    def scores(users: Keys, posts: Keys) -> Floats:
        preference = np.ones((nodes, len(users)), np.float32)
        for keys, first, count in ((users, 0, user_count), (posts, user_count, post_count)):
            preference[first + keys[keys != NO_KEY], np.flatnonzero(keys != NO_KEY)] += count
        weights = preference / preference.sum(axis=0)
        restart = np.float32(1 - DAMPING) * weights
        for _ in range(STEPS):
            weights = sparse_dot(spread, weights)
            weights += restart
        return weights[first_tag:].T

    return scores


def folkrank(tensor: Tensor) -> Scores:
    """What a tag gains in PageRank from the preference for the user and the post."""
    rank, nobody = pagerank(tensor), np.array([NO_KEY], np.int32)
    usual = rank(nobody, nobody)
    return lambda users, posts: rank(users, posts) - usual
