"""Which fields of a request may be stored. A credential can go by any name, so only known names pass.

Names are compared by `plain_name`. kernels/journal.ts holds the same lists.
"""

import re
from collections.abc import Callable

from ctx_sidecar.core.json_values import Json, encode_json
from ctx_sidecar.providers.gaps import plain_name

UNREADABLE = {"type": "unreadable"}  # stands for a part of the prompt that is not on record

_WHOLE_IN_BODY = """
    anthropicbeta anthropicversion betas cachecontrol cachedcontent chathistory contextmanagement conversation
    documents format functioncall functioncallingconfig images include inferenceconfig instructions
    mediaresolution message modalities model modelid outputconfig outputformat preamble prediction
    previousinteractionid previousresponseid prompt promptcacheretention promptvariables reasoning
    reasoningeffort responseformat responsejsonschema responsemimetype responseschema servicetier speed stop
    stopsequences streamoptions suffix system systeminstruction template text thinking thinkingconfig
    thinkinglevel thread toolchoice truncation type verbosity
"""
_BODIES_IN_BODY = "additionalmodelrequestfields config generationconfig request toolconfig"
_TOOLS_IN_BODY = "functions mcpservers tools"
_MESSAGES_IN_BODY = "contents input messages"
_WHOLE_IN_TOOL = """
    allowedcallers allowedtools cachecontrol description execution format inputexamples inputschema
    mcpservername name outputschema parameters parametersjsonschema response responsejsonschema
    serverdescription serverlabel type
"""
_TOOLS_IN_TOOL = "custom definition function functiondeclarations mcpservers tools toolspec"
_PARTS_IN_MESSAGE = "audiourl content filedata imageurl output parts source videourl"
_LINKS_IN_MESSAGE = "audiourl fileuri fileurl imageurl uri url videourl"

# An unknown field of this size may be prompt, so its absence is marked, unless its name says otherwise.
_BULKY_BYTES = 1000
_NOT_PROMPT = re.compile("auth|cert|client|credential|header|http|key|metadata|secret|token")
_LINK = re.compile(r"(https?://)(?:[^/?#]*@)?([^?#]*).*", re.IGNORECASE | re.DOTALL)

_Filter = Callable[[object], object]


def storable(content: Json) -> Json:
    """A record's body, tools and messages with only what describes the prompt. The input is not changed."""
    filters: dict[str, _Filter] = {"body": _body, "tools": _tools, "messages": _messages}
    return {name: filters.get(name, _whole)(value) for name, value in content.items()}


def has_place_in_body(name: str) -> bool:
    return plain_name(name) in _BODY


def _body(body: object) -> object:
    if not isinstance(body, dict):
        return None
    kept: Json = {}
    for name, value in body.items():
        if allowed := _BODY.get(plain_name(name)):
            kept[name] = allowed(value)
        elif isinstance(value, bool | int | float):
            kept[name] = value
        elif not _NOT_PROMPT.search(name.lower()) and len(encode_json(value)) > _BULKY_BYTES:
            kept[name] = UNREADABLE
    return kept


def _tools(tools: object) -> object:
    """Only the known fields of tools: one that the provider runs may have a token, headers or a key."""
    if isinstance(tools, list):
        return [_tools(tool) for tool in tools]
    if not isinstance(tools, dict):
        return None if tools is None else UNREADABLE
    kept: Json = {}
    for name, value in tools.items():
        if allowed := _TOOL.get(plain_name(name)):
            kept[name] = allowed(value)
        elif isinstance(value, bool | int | float):
            kept[name] = value
        elif isinstance(value, dict):
            kept[name] = {}  # Gemini's hosted tools are named by such a key
    return kept


def _messages(value: object) -> object:
    """The messages whole, except that their tools are filtered and links lose login and query."""
    if isinstance(value, list):
        return [_messages(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {name: _in_message(plain_name(name), inner) for name, inner in value.items()}


def _in_message(name: str, value: object) -> object:
    if isinstance(value, str):
        link = _LINK.fullmatch(value) if name in _LINKS else None
        return link[1] + link[2] if link else value
    return _MESSAGE.get(name, _whole)(value)


def _whole(value: object) -> object:
    return value


def _table(*rows: tuple[str, _Filter]) -> dict[str, _Filter]:
    return {name: allowed for names, allowed in rows for name in names.split()}


_BODY = _table(
    (_WHOLE_IN_BODY, _whole),
    (_BODIES_IN_BODY, _body),
    (_TOOLS_IN_BODY, _tools),
    (_MESSAGES_IN_BODY, _messages),
)
_TOOL = _table((_WHOLE_IN_TOOL, _whole), (_TOOLS_IN_TOOL, _tools))
_MESSAGE = _table((_PARTS_IN_MESSAGE, _messages), ("tool tools", _tools))
_LINKS = frozenset(_LINKS_IN_MESSAGE.split())
