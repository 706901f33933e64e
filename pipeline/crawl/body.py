"""An article's body, without its headline, captions, bylines and the page around it."""

import re
import warnings

from lxml.html import HtmlElement

from pipeline.crawl.dates import is_timestamp
from pipeline.crawl.markup import letters, lines_of, one_line, text_of
from pipeline.crawl.records import Failure

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "SOCKS support")  # for its own downloader, which is not used
    import trafilatura
    from trafilatura.settings import Extractor

_OPTIONS = Extractor(comments=False)
# The default of 250 characters suits English. A shorter result is swapped for all the text on the page.
_OPTIONS.min_extracted_size = 50

_NEVER_TEXT = "//script | //style | //template | //noscript | //figcaption | //button | //select | //iframe"
_AROUND = "//nav | //footer | //aside"
# Subheadings above the body restate the headline, so they go with it.
_CLUTTER = re.compile(
    r"caption|img_desc|byline|copyright|footer|toast|breadcrumb|sub[-_]?(tit|head)|standfirst"
    r"|(^|[\s_-])(author|reporter|journalist|blind|sr-only)($|[\s_-])",
    re.I,
)
_HIDDEN = re.compile(r"display\s*:\s*none", re.I)
# Lines with no markup to tell them by: timestamps, photo credits and captions, and signatures.
_NOT_PROSE = re.compile(
    r"\W*(기사\s?)?(입력|등록|승인|수정|송고|Published|Updated)\W*\d{4}\W.{0,60}"
    r"|(.{0,100}[\[(/] ?)?(사진|그래픽|이미지|영상) ?(제공|출처)? ?[=:|][^.]{1,40}"
    r"|[^.]{2,30}(기자|특파원) ?외 ?\d+ ?[명인]"
    r"|[^.]{2,20} [\w.+-]{1,64}@[\w-]+(\.[\w-]+)+"
)
_LONGEST_CLUTTER = 400  # letters; a wrapper of the whole article may be called "has-caption"


def find_body(tree: HtmlElement, headlines: list[str], body: str | None, remove: str | None) -> list[str]:
    """The paragraphs under the selector `body`, or else those that trafilatura finds. Changes `tree`."""
    for element in tree.iter():  # line breaks in the source are not paragraphs
        element.text = element.text and _unwrapped(element.text)
        element.tail = element.tail and _unwrapped(element.tail)
    _drop(tree.xpath(_NEVER_TEXT))
    chosen = tree.cssselect(body) if body else []
    if body and not chosen:
        raise Failure("no body", detail=f"nothing matches {body}")
    wanted = {letters(headline) for headline in headlines}
    kept = {above for element in chosen for above in (element, *element.iterancestors())}
    unwanted = tree.xpath(_AROUND) + _clutter(tree) + (tree.cssselect(remove) if remove else [])
    _drop([element for element in unwanted if element not in kept])
    _set_apart(tree, wanted)
    if body:
        outermost = [element for element in chosen if not set(element.iterancestors()) & set(chosen)]
        lines = [line for element in outermost for line in lines_of(element)]
    else:
        lines = _main_text(tree)
    lines = [line for line in _below_headline(lines, wanted) if not _NOT_PROSE.fullmatch(line)]
    # Further down, a date on its own line may head an entry of a timeline.
    return [line for line in lines[:2] if not is_timestamp(line)] + lines[2:]


def _drop(elements: list[HtmlElement]) -> None:
    """Remove the elements, and keep the text that follows each."""
    for element in elements:
        if element.getparent() is None or element.tag == "body":
            continue
        if element.tag in ("span", "em", "a", "i", "b", "script") and element.find(".//img") is None:
            element.drop_tree()
        else:  # the texts on either side were separate paragraphs
            element.clear(keep_tail=True)
            element.tag = "br"


def _clutter(tree: HtmlElement) -> list[HtmlElement]:
    """The captions, bylines, photos and hidden elements."""
    found = [
        element
        for element in tree.xpath("//body//*[@class or @id or @style]")
        if _CLUTTER.search(f"{element.get('class', '')} {element.get('id', '')}")
        or _HIDDEN.search(element.get("style", ""))
    ]
    # Older sites set a photo and its caption in a small table.
    found += tree.xpath("//figure[.//img] | //table[.//img][count(.//td) <= 4][not(.//h1)]")
    page = len(letters(tree.text_content()))
    return [element for element in found if not _may_hold_article(element, page)]


def _may_hold_article(element: HtmlElement, letters_on_page: int) -> bool:
    size = len(letters(element.text_content()))
    has_paragraphs = element.xpath("count(.//p | .//br | .//h1) > 1")
    return size >= _LONGEST_CLUTTER or (has_paragraphs and 2 * size >= letters_on_page)


def _set_apart(tree: HtmlElement, headlines: set[str]) -> None:
    """Give a headline in bold its own line, where it would run into the first sentence."""
    for element in list(tree.iter("b", "strong", "span")):
        if len(element) < 3 and letters(element.text_content()) in headlines:
            element.append(element.makeelement("br"))


def _main_text(tree: HtmlElement) -> list[str]:
    """The lines that trafilatura takes for the article, less those that are only a link."""
    linked = {letters(text_of(anchor)) for anchor in tree.iter("a")}
    text = trafilatura.extract(tree, options=_OPTIONS) or ""
    lines = [line for line in map(one_line, text.splitlines()) if letters(line)]
    prose = [line for line in lines if letters(line) not in linked]
    if 2 * sum(map(len, prose)) < sum(map(len, lines)):
        raise Failure("no body", detail="only links")
    return prose


def _unwrapped(text: str) -> str:
    return re.sub(r"[\x00-\x20\ufffe\uffff]+", " ", text)


def _below_headline(lines: list[str], headlines: set[str]) -> list[str]:
    """Drop each line that is the headline, and the scraps of the page above it."""
    kept: list[str] = []
    for line in lines:
        if not headlines & {letters(line), letters(re.sub(r"^\[[^]]*\]", "", line))}:
            kept.append(line)
        elif len(kept) <= 3 and all(len(scrap) < 40 and not scrap.endswith(".") for scrap in kept):
            kept.clear()
    return kept
