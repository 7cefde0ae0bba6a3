"""Tells shipped source from generated files, examples, benchmarks and docs."""

import re
from functools import cache

from pathspec import GitIgnoreSpec

from earnest.evidence.syntax.changed_file import Role
from earnest.evidence.syntax.languages import lacks_grammar, language_of

_GENERATED = """
    vendor/ _vendor/ node_modules/ third_party/ __generated__/ generated/
    *.min.js *.bundle.js *.pb.go *_pb2.py *_pb2_grpc.py *_pb.js *_pb.ts *.generated.* *.gen.*
"""
_BUILT = re.compile(r"(dist|build)/(?!.*\.(go|rs)$)")
"""In Go and Rust, `dist` and `build` are ordinary packages."""
_NOT_SHIPPED = """
    examples/ _examples/ /example/ /samples/ /demo/ /demos/ benchmarks/ /benchmark/ benches/ /bench/ /fuzz/
    docs/ /doc/ /website/ /.github/ *.stories.* *.bench.* *.d.ts *.d.cts *.d.mts
    /setup.py /noxfile.py /*.config.js /*.config.cjs /*.config.mjs /*.config.ts /*.config.mts
    /.*rc.js /.*rc.cjs
"""
_DOCS_FEATURE = re.compile(r"((?:^|/)(?:src|lib|app|internal)/(?:[^/]+/)*)docs/")
"""Within the source, `docs` is a part of the product, such as a web page or a module."""
_GENERATED_HEADER = re.compile(
    rb"^\W*(.*@generated|.*generated\b.*\bdo not (edit|modify)"
    rb"|(this file (is|was) )?auto(matically |-)?generated)",
    re.IGNORECASE | re.MULTILINE,
)
_HEADER_BYTES = 600


def role_of(path: str, before: bytes | None, after: bytes | None) -> Role:
    """The role of a file that is not on the test side."""
    is_beside_source = _patterns(_NOT_SHIPPED).match_file(_DOCS_FEATURE.sub(r"\1", path))
    if not (language_of(path) or lacks_grammar(path, after or before)) or is_beside_source:
        return "other"
    # Both versions need the header, so that a change cannot hide a hand-written file by adding one.
    versions = [content for content in (before, after) if content is not None]
    marked = versions and all(_GENERATED_HEADER.search(content[:_HEADER_BYTES]) for content in versions)
    return "generated" if marked or _BUILT.match(path) or _patterns(_GENERATED).match_file(path) else "source"


@cache
def _patterns(text: str) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(text.split())
