"""A chat with edited or regenerated turns is a tree. This finds the branch that the person kept."""

from collections.abc import Mapping

ABANDONED = "It is on a branch that was edited or regenerated away."


def kept_branch(parents: Mapping[str, str | None], times: Mapping[str, float], leaf: str | None) -> list[str]:
    """The turns from the root to `leaf`. With no such leaf, to the one that was written last."""
    if leaf not in parents:
        inner = set(parents.values())
        leaves = [turn for turn in parents if turn not in inner] or list(parents)
        leaf = max(reversed(leaves), key=lambda turn: times.get(turn, 0), default=None)
    branch: dict[str, None] = {}
    while leaf is not None and leaf in parents and leaf not in branch:
        branch[leaf] = None
        leaf = parents[leaf]
    return list(reversed(branch))
