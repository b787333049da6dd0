"""Assembles the report's template, style sheet, ES modules and data into one HTML document."""

import hashlib
import json
import string
from importlib.resources import files
from urllib.parse import quote

# Relative specifiers do not resolve from a data: URL, so the modules import each other by this prefix.
# "imports" in package.json declares the same prefix for editors and Node.js.
MODULE_PREFIX = "#report/"
# Left as they are, to keep the page small. % and # are special in a URL, and < could end the script element.
_UNESCAPED_CHARACTERS = " " + "".join(character for character in string.punctuation if character not in "%#<")
_RESOURCES = files("warehouse.html_report")


def render_page(serialized_data: str) -> str:
    """Return a self-contained HTML document that displays `serialized_data`, a result of `serialize_report_data`."""
    import_map = _build_import_map()
    # Embedded text cannot contain its own hash. Unlike a random nonce, a hash keeps the output reproducible.
    nonce = hashlib.sha256((serialized_data + import_map).encode()).hexdigest()
    return string.Template((_RESOURCES / "page.html").read_text("utf-8")).substitute(
        style=(_RESOURCES / "page.css").read_text("utf-8"), data=serialized_data, import_map=import_map, nonce=nonce
    )


def _build_import_map() -> str:
    """Return the JSON of an import map from the specifier of each module in scripts/ to its source as a data: URL."""
    imports = {}
    for module in (_RESOURCES / "scripts").iterdir():
        if module.name.endswith(".js"):
            # Without sourceURL, stack traces and debuggers would name the module by its whole data: URL.
            source = f"{module.read_text('utf-8')}//# sourceURL={module.name}"
            url = f"data:text/javascript;charset=utf-8,{quote(source, safe=_UNESCAPED_CHARACTERS)}"
            imports[MODULE_PREFIX + module.name] = url
    return json.dumps({"imports": imports}, indent=0, sort_keys=True)
