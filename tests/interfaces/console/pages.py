"""Reading a page as a person would."""

import lxml.html

HOSTILE = "<img src=x onerror=alert(1)>{{7*7}}\"'</title>"


def tree_of(response, status=200):
    assert response.status_code == status, response.text[-1500:]
    tree = lxml.html.fromstring(response.text)
    assert not tree.xpath("//*[@onerror or @style] | //style | //script[not(@src)]")
    return tree


def text_of(response, id=None, status=200):
    tree = tree_of(response, status)
    return " ".join(" ".join((tree.get_element_by_id(id) if id else tree.body).itertext()).split())
