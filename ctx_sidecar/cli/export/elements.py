"""Builds a page as a tree, so that text can only ever be text."""

from xml.etree.ElementTree import Element


def tag(name: str, *content: Element | str | None, **attributes: object) -> Element:
    """Content that is None is left out. Write `class_` for `class`, and `data_fill` for `data-fill`."""
    names = {key.rstrip("_").replace("_", "-"): str(value) for key, value in attributes.items()}
    element = Element(name, names)
    for item in content:
        if isinstance(item, Element):
            element.append(item)
        elif item and len(element):
            element[-1].tail = (element[-1].tail or "") + item
        elif item:
            element.text = (element.text or "") + item
    return element
