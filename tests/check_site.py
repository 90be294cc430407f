"""Check the built site: python check_site.py SITE

It fails on a dead link, a load from another host, a plot with no alt text, or a page that search lacks.
"""

import json
import re
import sys
from html import unescape
from pathlib import Path
from urllib.parse import unquote, urlsplit

site = Path(sys.argv[1])
pages = {path.resolve(): path.read_text(encoding="utf-8") for path in site.rglob("*.html")}
faults = [] if pages else ["there are no pages"]
for page, text in pages.items():
    for tag, link in re.findall(r'<(a|img|script|link)\b[^>]*? (?:href|src)="([^"]+)"', text):
        url = urlsplit(unescape(link))
        target = (page.parent / unquote(url.path)).resolve() if url.path else page
        if url.scheme:
            fine = tag == "a" or url.scheme == "data"
        else:
            fine = target.exists() and (not url.fragment or f'id="{url.fragment}"' in pages.get(target, ""))
        if not fine:
            faults.append(f"{page.relative_to(site.resolve())}: {link}")
    if re.search(r'<img (?![^>]*\balt="[^"])', text):
        faults.append(f"{page.relative_to(site.resolve())}: a picture has no alt text")
indexed = {
    (site / entry["href"].split("#")[0]).resolve()
    for entry in json.loads((site / "search.json").read_bytes())
}
faults += [f"{page.name} is not in the search index" for page in pages if page not in indexed]
sys.exit("\n".join(faults) or None)
