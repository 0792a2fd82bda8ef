"""The work of `search`. A registry finds by a part of the name alone, and does not rank."""

import re

from mcpctl.packages.registry.api import Listing, Registry
from mcpctl.packages.registry.server_json import short_name, words_in

_MOST_WORDS = 5


async def search(registry: Registry, words: list[str]) -> tuple[list[Listing], list[str]]:
    """The best first. Then the words for which the registry has more than was read."""
    found: dict[str, Listing] = {}
    cut_off = []
    for word in words[:_MOST_WORDS]:
        listings, is_all = await registry.containing(word)
        if not is_all:  # It sorts by name, so the server that is called just that may be beyond the end.
            cut_off.append(word)
            listings += [
                each for part in (f"/{word}", f".{word}/") for each in (await registry.containing(part))[0]
            ]
        found |= {each.text("name"): each for each in listings if each.status != "deleted"}
    ranks = {name: _rank(each, words) for name, each in found.items()}
    return [found[name] for name in sorted(found, key=lambda name: (ranks[name], len(name), name))], cut_off


def _rank(listing: Listing, words: list[str]) -> tuple[int, bool, int]:
    # Most names start with the host that vouches for their publisher, which says nothing of the server.
    name = re.sub(r"^io\.github\.", "", listing.text("name").lower())
    publisher, _, own = name.rpartition("/")
    about = f"{listing.text('title')} {listing.text('description')}".lower()

    def score(word: str) -> int:
        in_name = 4 * (word in words_in(publisher)) + 3 * (word in words_in(own)) + 2 * (word in name)
        return in_name + (word in about)

    scores = list(map(score, words))
    is_called_so = short_name(listing.text("name")) == "-".join(words)
    return -sum(map(bool, scores)), listing.status == "deprecated", -sum(scores) - 4 * is_called_so
