"""An article's headline, without the name of its site."""

import html
import re
from urllib.parse import urlsplit

from lxml.html import HtmlElement

from pipeline.crawl.markup import Metadata, letters, one_line, text_of

# Korean sites also use the vowel ㅣ as a bar. Headlines have hyphens and colons too, but rarely spaced ones.
_BAR = r"\s*[|ㅣ│｜]\s*"
_SEPARATOR = rf"{_BAR}|\s+(?:[-–—:<>»·/]|::)\s+"
_PUBLISHER = re.compile(
    r"(\S+ )?\S*(일보|신문|뉴스|닷컴|타임스|타임즈|투데이|데일리|저널|방송|News|Times|Herald|\.com|\.kr)"
)
_LOGOS = (
    "//h1[not(ancestor::article)]"
    "[.//a[@href='/'] or ancestor-or-self::*[position() < 3][contains(concat(@class, @id), 'logo')]]"
)
_LONGEST_SITE_NAME = 4  # words
_HEADINGS = "//article//h1 | //h1 | //h2 | //h3 | //body//*[contains(@class, 'tit')][count(*) < 3]"


class Headlines:
    """The places where a page states its headline, compared with each other."""

    def __init__(self, tree: HtmlElement, meta: Metadata, url: str, section: str | None) -> None:
        tab = one_line(tree.findtext(".//title") or "")
        self._stated = [*meta.all("og:title", "twitter:title", "headline"), tab]
        self._main = [h for h in map(text_of, tree.xpath("//article//h1") + tree.xpath("//h1")) if h]
        self._in_article = set(map(text_of, tree.xpath("//article//h1 | //main//h1")))
        declared = meta.all("og:site_name", "application-name", "twitter:site", "publisher")
        names = [name for name in declared if not self._repeats_headline(name, meta.first("og:site_name"))]
        names += [text_of(logo) for logo in tree.xpath(_LOGOS)]
        home_links = map(text_of, tree.xpath("//a[@href='/']"))
        names += [name for name in home_links if name != tab and name in re.split(_SEPARATOR, tab)]
        host = (urlsplit(url).hostname or "").removeprefix("www.")
        names += [host, *host.split(".")[:-1]]
        self._sites = {letters(name) for name in names} - {""}
        self._section = letters(section or "")
        self._headings = [h for h in map(text_of, tree.xpath(_HEADINGS)) if not self._is_site(h)]
        # A short last part of the tab's title is the site, unless the page shows it in the headline.
        *before, last = re.split(_SEPARATOR, tab)
        shown = any(last in heading and last != heading for heading in self._headings)
        is_short = len(last.split()) <= 3 and len(last) < len("".join(before))
        if is_short and not shown and not all(letters(part) in self._sites for part in before):
            self._sites.add(letters(last))
        if " " not in tab and tab not in self._headings:  # so is a lone word that no heading repeats
            self._sites |= {letters(tab)} - {""}

    def find(self, from_feed: str | None) -> list[str]:
        """Every form of the headline, the best first."""
        stated = [self._trim(one_line(html.unescape(title))) for title in self._stated]
        found = [title for title in [*stated, *self._main, from_feed or ""] if not self._is_site(title)]
        # A word or two that the main heading does not repeat is an undeclared site name.
        main = [title for title in self._main if title in found]
        if main and len(found[0].split()) <= 2 < len(main[0].split()) and found[0] not in main[0]:
            found.insert(0, main[0])
        return list(dict.fromkeys(found))

    def _repeats_headline(self, name: str, site_name: str | None) -> bool:
        """Whether a tag meant for the site's name holds the headline, as `application-name` often does."""
        if letters(name) not in map(letters, self._stated):
            return False
        if len(name.split()) <= _LONGEST_SITE_NAME:
            return site_name not in (None, name) and name in self._in_article
        is_contradicted = bool(self._main) and letters(self._main[0]) not in letters(name)
        return site_name not in (None, name) or not is_contradicted

    def _is_site(self, text: str) -> bool:
        return not letters(text) or letters(text) in self._sites or bool(_PUBLISHER.fullmatch(text))

    def _trim(self, title: str) -> str:
        """A stated title without the site's and the section's names around it."""
        longest_first = sorted(self._headings, key=len, reverse=True)
        title = next((heading for heading in longest_first if self._is_core(heading, title)), title)
        while (shorter := self._without_an_end(title)) != title:
            title = shorter
        return title

    def _is_core(self, heading: str, title: str) -> bool:
        """Whether `title` is `heading` with only names around it, set off by separators."""
        before, found, after = title.partition(heading)
        set_off_before = not before or re.search(rf"(?:{_SEPARATOR})$", before)
        set_off_after = not after or re.match(_SEPARATOR, after)
        if not (found and set_off_before and set_off_after):
            return False
        others = re.split(_SEPARATOR, before + after)
        if all(len(part) < len(heading) for part in others):
            return True
        # A site's name may be longer than a short headline. Then the heading must be the article's own.
        are_names = all(len(part.split()) <= _LONGEST_SITE_NAME for part in others)
        return are_names and not before and heading in self._in_article

    def _without_an_end(self, title: str) -> str:
        """The title without its first or last part, if that names the site or the section."""
        parts = re.split(f"({_SEPARATOR})", title)
        shown = title in self._headings  # then only a declared site name is cut, not a guessed one
        if len(parts) > 1:
            first, rest, last = parts[0], "".join(parts[:-2]), parts[-1]
            barred = re.fullmatch(_BAR, parts[-2]) and len(last) < len(rest)
            guessed = barred or self._is_site(last) or letters(last) == self._section
            if letters(last) in self._sites or (guessed and not shown):
                return rest
            if letters(first) in self._sites or (self._is_site(first) and not shown):
                return "".join(parts[2:])
        if tight := re.fullmatch(r"(.+)-([^-]+)|\[([^]]+)\]\s*(.+)", title):
            rest = tight[1] or tight[4]
            end = letters(tight[2] or tight[3])
            if end in self._sites or (tight[1] and end == self._section and not shown):
                return rest.strip()
        return title
