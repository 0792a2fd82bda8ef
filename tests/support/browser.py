"""Stands in for a browser whose user agrees at once: follows the redirects of a URL."""

import sys
from contextlib import suppress
from urllib.error import URLError
from urllib.request import urlopen

with suppress(URLError):
    urlopen(sys.argv[1], timeout=60).read()
