"""Lists the public Rust API from rustdoc's pages, and checks that no released item has gone or changed.

    python3 scripts/public_api.py DOC_FOLDER RELEASED            check
    python3 scripts/public_api.py DOC_FOLDER RELEASED --record   add today's items, at a release
"""

import html
import re
import sys
from collections.abc import Iterator
from pathlib import Path

ITEM_PAGE = re.compile(r"(struct|enum|trait|fn|type|constant|static|macro)\.(\w+)\.html")
DECLARATION = re.compile(r'<pre class="rust item-decl">(.*?)</pre>', re.DOTALL)
MEMBER = re.compile(
    r'id="(?:method|tymethod|variant|associatedconstant)\.[^"]*".*?class="code-header">(.*?)</h\d>'
    r'|id="(?:structfield|variant\.\w+\.field)\.[^"]*".*?<code>(.*?)</code>',
    re.DOTALL,
)
IMPLEMENTATION = re.compile(r'<h3 class="code-header">(impl.*?)</h3>', re.DOTALL)
# These follow from an item's fields, and a program that starts a thread depends on them.
THREAD_SAFETY = re.compile(r"impl(<.*?>)? (Send|Sync) for")


def plain(markup: str) -> str:
    text = " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup)).replace("ⓘ", "").split())
    return text.replace("( ", "(").replace(", )", ")")


def members(kind: str, page: str) -> Iterator[str]:
    own, _, traits = page.partition('<h2 id="trait-implementations"')
    own = re.split(r'<h2 id="(?:synthetic-implementations|implementors|deref-methods)', own)[0]
    for declaration in DECLARATION.findall(own)[:1]:
        # Fields, variants and methods are listed singly, so that adding one changes no line.
        whole = kind not in ("struct", "enum", "trait")
        yield plain(declaration) if whole else plain(declaration).split(" {")[0]
    for header, field in MEMBER.findall(own):
        yield plain(header or field)
    stated, _, automatic = traits.partition('<h2 id="synthetic-implementations"')
    yield from map(plain, IMPLEMENTATION.findall(stated))
    automatic = automatic.partition('<h2 id="blanket-implementations"')[0]
    yield from filter(THREAD_SAFETY.match, map(plain, IMPLEMENTATION.findall(automatic)))


def items(docs: Path) -> Iterator[str]:
    for page in docs.glob("hookwell*/**/*.html"):
        if named := ITEM_PAGE.fullmatch(page.name):
            path = "::".join([*page.parent.relative_to(docs).parts, named[2]])
            for member in members(named[1], page.read_text(encoding="utf-8")):
                if "StructuralPartialEq" not in member:
                    yield f"{path}: {member}"


def main(docs: Path, record: Path, recording: bool) -> int:
    today = set(items(docs))
    released = set(record.read_text(encoding="utf-8").splitlines()) if record.exists() else set()
    for line in sorted(released - today):
        print(f"no longer in the public API: {line}", file=sys.stderr)
    if not released <= today or not (released or recording):
        return 1
    if recording:
        record.write_text("".join(f"{line}\n" for line in sorted(today)), encoding="utf-8")
    print(f"the {len(released)} released items of the Rust API stand; {len(today - released)} are new")
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2]), "--record" in sys.argv[3:]))
