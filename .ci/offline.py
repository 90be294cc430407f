"""Remove the widget scripts that Quarto loads from another host for any HTML output. No page has a widget."""

import re
import sys
from pathlib import Path

SCRIPTS = re.compile(
    r"<script [^>]*(?:requirejs|jquery)@[^>]*></script>|<script [^>]*>define\('jquery'.*?</script>"
)

for page in Path(sys.argv[1]).rglob("*.html"):
    page.write_text(SCRIPTS.sub("", page.read_text(encoding="utf-8")), encoding="utf-8")
