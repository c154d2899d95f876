"""A page for a browser: the matched links highlighted, beside the finished message. It runs and loads nothing."""

import base64
import copy
import email
import email.policy
from collections.abc import Sequence
from html import escape

import nh3
from lxml import etree

from gateway.common.markup import one_line

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'none'"
_STYLE = """
body{margin:0;font:15px/1.5 system-ui,sans-serif;display:grid;grid-template:auto 1fr/1fr 1fr;height:100vh}
h2{margin:0;padding:.6em 1em;font-size:1em;background:#243447;color:#fff;overflow-wrap:anywhere}
iframe{display:block;box-sizing:border-box;border:0;border-left:1px solid #aaa;width:100%;height:100%}"""
_PAGE_STYLE = """
body{font:15px/1.5 system-ui,sans-serif;color:#555}
a{text-decoration:underline}
mark{background:#ffe066;outline:2px solid #e8a200}"""


def page(root: etree._Element, matched: Sequence[etree._Element], method: str, message: bytes, *, is_xml: bool) -> str:
    mail = email.message_from_bytes(message, policy=email.policy.default)
    panes = (f"<style>{_PAGE_STYLE}</style>{_highlighted(root, matched, is_xml=is_xml)}", _as_shown(mail))
    frames = "".join(f'<iframe sandbox srcdoc="{escape(pane)}"></iframe>' for pane in panes)
    headings = f"<h2>{len(matched)} links, by {escape(method)}</h2><h2>{escape(str(mail['Subject']))}</h2>"
    head = f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    return f"<!DOCTYPE html>{head}<title>feedpost preview</title><style>{_STYLE}</style>{headings}{frames}"


def _highlighted(root: etree._Element, matched: Sequence[etree._Element], *, is_xml: bool) -> str:
    chosen, marked = set(matched), copy.deepcopy(root)
    for original, element in zip(list(root.iter()), list(marked.iter()), strict=True):
        if original in chosen:
            if not "".join(element.itertext()).strip():
                element.text = one_line(element.get("href") or element.get("src") or "")
            element.tag = "mark"
        elif is_xml or element.tag == "mark":
            element.tag = "div" if is_xml else "span"
    source = etree.tostring(marked, encoding="unicode", method="html")
    return nh3.clean(
        source, tags=nh3.ALLOWED_TAGS - {"img"}, attributes={}, clean_content_tags={"script", "style", "title"}
    )


def _as_shown(mail: email.message.EmailMessage) -> str:
    body = mail.get_body(("html",))
    html: str = body.get_content() if body else ""
    for part in (part for part in mail.walk() if part["Content-ID"]):
        inline = f"data:{part.get_content_type()};base64,{base64.b64encode(part.get_content()).decode()}"
        html = html.replace(f'"cid:{part["Content-ID"].strip("<>")}"', f'"{inline}"')
    return html.replace(' href="', ' data-href="')
