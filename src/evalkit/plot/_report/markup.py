"""The pieces of the page. Every text goes through `escape`, and nothing is fetched."""

import math
from collections.abc import Iterable, Sequence
from html import escape

from ..._base.messages import printable
from ..._results.estimate import Estimate, format_limits
from ..._results.formatting import format_interval, format_number

_LONGEST_TEXT = 600
_STYLE = """
:root{color-scheme:light dark;--ink:#1b1f24;--faint:#57606a;--paper:#fff;--card:#f4f6f8;
--rule:#d0d7de;--accent:#0b63a8}
@media screen and (prefers-color-scheme:dark){
:root{--ink:#e6e8eb;--faint:#a3abb5;--paper:#141414;--card:#212428;--rule:#3b4047;--accent:#6cb6f5}
figure svg{filter:invert(.92) hue-rotate(180deg)}}
*{box-sizing:border-box}
body{margin:0 auto;padding:1.5rem 1rem 3rem;max-width:62rem;background:var(--paper);
color:var(--ink);font:16px/1.5 system-ui,sans-serif;overflow-wrap:break-word}
h1{font-size:1.7rem;line-height:1.2;margin:0 0 .3rem}
h2{font-size:1.25rem;margin:2.2rem 0 .4rem;padding-top:.8rem;border-top:1px solid var(--rule)}
h3{font-size:1rem;margin:1.2rem 0 .2rem}
p,li{max-width:46rem}p{margin:.5rem 0}
small,.faint,figcaption{color:var(--faint)}
.verdict{background:var(--card);border-left:4px solid var(--accent);padding:.5rem 1rem;
margin:1rem 0;font-size:1.05rem}
.cards{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(13rem,47%),1fr));gap:.7rem}
.card{background:var(--card);border-radius:6px;padding:.6rem .8rem}
.card b{display:block;font-size:1.5rem;line-height:1.3}
.card p{font-size:.85rem;line-height:1.35;margin:.3rem 0 0;color:var(--faint)}
.scroll{overflow-x:auto;margin:.6rem 0}
table{border-collapse:collapse;font-size:.92rem;font-variant-numeric:tabular-nums}
th,td{padding:.3rem .7rem;text-align:right;vertical-align:top;border-bottom:1px solid var(--rule)}
td{white-space:nowrap}td small{display:block}
thead th{vertical-align:bottom}
tr>:first-child{text-align:left;padding-left:0;min-width:6rem;max-width:24rem}
.slices tbody th{min-width:10rem}
tbody th{font-weight:500}tbody th small{display:block;font-weight:400;min-width:11rem}
.plots{display:flex;flex-wrap:wrap;gap:1.2rem 2rem}
figure{margin:.6rem 0 0;flex:0 1 var(--width);min-width:0}
figure svg{display:block;width:100%;max-width:var(--width);height:auto;font-family:sans-serif}
figcaption{font-size:.88rem;line-height:1.35;max-width:var(--width)}
figcaption b{color:var(--ink)}
@media print{
body{font-size:10pt;max-width:none;padding:0}
h2,h3,h2+p,h3+p{break-after:avoid}figure,table,tr,.card,.verdict{break-inside:avoid}
.card,.verdict{border:1px solid var(--rule)}.card b{font-size:14pt}
.cards{grid-template-columns:repeat(4,1fr)}.card p,figcaption,table{font-size:8pt}
.scroll{overflow:visible}th,td{padding:.15rem .3rem}td{white-space:normal}
.plots{display:block}figure{display:inline-block;vertical-align:top;margin-right:1%;
width:calc(var(--width)*.74);max-width:99%}}
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class Html(str):
    """Markup, as opposed to text that is yet to be escaped."""


def tag(name: str, *content: str, **attributes: str) -> Html:
    """An element. An attribute's underscores become hyphens, and a trailing one is dropped."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(printable(value))}"'
        for key, value in attributes.items()
    )
    return Html(f"<{name}{listed}>{joined(content)}</{name}>")


def joined(parts: Iterable[str]) -> Html:
    """Markup as it is, and text escaped, and cut if it is very long."""
    return Html("".join(part if isinstance(part, Html) else _escaped(part) for part in parts))


def _escaped(text: str) -> str:
    text = printable(text)
    return escape(text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…")


UNDEFINED = tag("span", "undefined", class_="faint")
_FOR_NAN = {format_number(math.nan): UNDEFINED, format_interval(math.nan, math.nan): ""}


def value_with_limits(estimate: Estimate) -> Html:
    """A number above its interval."""
    if estimate != estimate:
        return UNDEFINED
    return joined([format_number(estimate), " ", tag("small", format_limits(estimate))])


def table(header: Sequence[str], lines: Iterable[Sequence[str]], kind: str) -> Html:
    """The first cell of each line names it."""
    head = tag("tr", *(tag("th", cell, scope="col") for cell in header))
    body = (
        tag("tr", tag("th", name, scope="row"), *(tag("td", _FOR_NAN.get(c, c)) for c in cells))
        for name, *cells in lines
    )
    whole = tag("table", tag("thead", head), tag("tbody", *body), class_=kind)
    return tag("div", whole, class_="scroll")


def page(title: str, body: Iterable[str]) -> str:
    """The whole file."""
    return (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"{tag('title', title)}<style>{_STYLE}</style></head>{tag('body', *body)}</html>\n"
    )
