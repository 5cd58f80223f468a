import pytest

from airflow_nova.nova_views.pages.markdown import Element, markdown_tree


def spelt(nodes):
    return "".join(
        f"{node.tag}{node.attributes or ''}({spelt(node.children)})" if isinstance(node, Element) else node
        for node in nodes
    )


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("# A *b*\n`c`\nd", "h3(A em(b))p(code(c)\nd)"),
        ("3. a\n4. b", "ol{'start': '3'}(li(a)li(b))"),
        ("|a|\n|-:|\n|1|", "table(thead(tr(th(a)))tbody(tr(td(1))))"),
        ("```py\n<b>\n```\n---", "pre(<b>\n)hr()"),
        ("<script>a &amp; b</script>", "p(<script>a & b</script>)"),
        ("[a](https://example.org 't')", "p(a{'href': 'https://example.org'}(a))"),
        ("[a](/api/me) [b](javascript:c)", "p(span(a) [b](javascript:c))"),
        ("![a chart](https://example.org/a.png)", "p(a chart)"),
        ("**" * 2000 + "a" + "**" * 2000, "p(" + "strong(" * 29 + "a" + ")" * 30),
    ],
    ids=lambda text: text[:20],
)
def test_markdown_becomes_harmless_tags(text, tree):
    assert spelt(markdown_tree(text)) == tree
